-- The keys that are in force. Only a key's SHA-256 is kept.
CREATE TABLE api_keys (
    name       TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    created_at TEXT NOT NULL
);

CREATE TABLE subscriptions (
    id             TEXT PRIMARY KEY,
    owner          TEXT,
    -- Notifications of one lane go out in order: a webhook's subscription id, or an email address.
    lane           TEXT NOT NULL,
    address        TEXT NOT NULL,
    -- A webhook's signing secret, or the token in an email's links.
    secret         TEXT NOT NULL UNIQUE,
    body           TEXT NOT NULL,
    -- JSON: what the subscriber has been told of live runs, and of replays.
    heard_live     TEXT NOT NULL,
    heard_replay   TEXT NOT NULL
);
CREATE INDEX subscriptions_by_lane ON subscriptions (lane);
CREATE INDEX subscriptions_by_owner ON subscriptions (owner, id);

CREATE TABLE notifications (
    number          BIGINT PRIMARY KEY,
    id              TEXT NOT NULL UNIQUE,
    subscription_id TEXT NOT NULL REFERENCES subscriptions (id) ON DELETE CASCADE,
    lane            TEXT NOT NULL,
    topic           TEXT NOT NULL,
    -- pending, sent, failed or dropped.
    state           TEXT NOT NULL,
    -- 1 once there is later news on its topic.
    is_overtaken    BIGINT NOT NULL,
    attempts        BIGINT NOT NULL,
    -- Seconds since 1970.
    created_at      BIGINT NOT NULL,
    due_at          BIGINT NOT NULL,
    sent_at         BIGINT,
    error           TEXT,
    body            TEXT NOT NULL
);
CREATE INDEX notifications_by_lane ON notifications (state, lane, number);
CREATE INDEX notifications_by_subscription ON notifications (subscription_id, number);
