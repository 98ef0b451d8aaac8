"""Holds webhooks, email and CAP against other people's receivers and validators, all on loopback.

Usage: python3 tests/check_notices.py FLOODCAST [CAP-v1.2.xsd]
(needs aiosmtpd, feedparser, lxml, standardwebhooks and trustme)
"""

import email
import email.policy
import json
import logging
import os
import random
import re
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import feedparser
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from lxml import etree
from notices import NAME, PROGRAM, Receiver, free_port, morning, project, request, run, served, subscribe, wait_for
from standardwebhooks import Webhook

SCHEMA = etree.XMLSchema(file=sys.argv[2]) if sys.argv[2:] else None
CAP = "{urn:oasis:names:tc:emergency:cap:1.2}"


def webhooks():
    project()
    statuses = {"/moved": 307, "/gone": 410, "/down": 503}
    receiver = Receiver(lambda path: statuses.get(path, 204))
    morning(2)
    secret = subscribe(f"--gauge a --webhook {receiver.url}/all --weekly-all-quiet")
    subscribe(f"--bbox 9,51,10,52 --min-severity danger --language fr --webhook {receiver.url}/danger")
    for path in statuses:
        subscribe(f"--gauge a --webhook {receiver.url}{path}")
    morning(3, 110)
    morning(4, 110)
    subscribe(f"--gauge a --webhook {receiver.url}/late")
    morning(5, 310)
    statuses["/down"] = statuses["/moved"] = 204
    run("deliveries retry")
    assert receiver.types("/late") == receiver.types("/down") == ["overtaken.alert.opened", "alert.rose"]
    assert (
        receiver.paths.count("/gone") == 1
        and "/redirected" not in receiver.paths
        and "stopped" in run("subscription list")
    )
    for day in range(6, 18):
        morning(day, max(12, 310 / 1.5 ** (day - 5)) + day / 100)
    story = ["alert.opened", "alert.rose", "alert.fell", "alert.fell", "alert.ended", "subscription.all_quiet"]
    assert receiver.types("/all") == story, receiver.types("/all")
    assert receiver.types("/danger") == ["alert.opened", "alert.fell", "alert.fell"]

    morning(17, command="forecast --date 1988-08-05")
    assert len(receiver.types("/all")) == 6
    morning(17, command="forecast --date 1988-08-05 --notify")
    morning(19, command="deliveries send")
    assert receiver.types("/all")[6:] == ["exercise.alert.opened", "gauge.dark"]
    messages = [Webhook(secret).verify(body, headers) for path, headers, body in receiver.accepted if path == "/all"]
    assert messages[1]["data"]["headline"] == f"Flood alert raised to extreme: {NAME}, now"
    assert "On 1988-08-04 the river carried 310 m³/s" in messages[1]["data"]["text"]
    assert messages[6]["data"]["headline"].startswith("EXERCISE")
    assert "really came" not in messages[6]["data"]["text"]
    assert any("Alerte crue (extrême)" in body.decode() for _, _, body in receiver.accepted)


def a_message_that_is_always_refused():
    project()
    statuses = iter([500] * 3)
    receiver = Receiver(lambda _: next(statuses, 204))
    subscribe(f"--gauge a --webhook {receiver.url}/all")
    morning(3, 110)
    morning(4, 310)
    assert receiver.types("/all") == ["alert.rose"]
    run("deliveries retry")
    assert receiver.types("/all") == ["alert.rose", "overtaken.alert.opened"]


def many(receivers, count):
    """So many subscriptions at each receiver."""
    key = run("key create many").strip()
    with served() as server:
        for index, receiver in [(index, receiver) for receiver in receivers for index in range(count)]:
            wish = {"bbox": [9, 51, 10, 52], "webhook": f"{receiver.url}/{index}"}
            request(f"{server}/v1/subscriptions", json.dumps(wish).encode(), key)


def a_stuck_receiver():
    project("api.requests_per_minute = 1000")
    released = threading.Event()
    stuck, healthy = Receiver(lambda _: released.wait() and 204), Receiver()
    many([stuck, healthy], 100)
    cycle = threading.Thread(target=morning, args=(3, 110))
    cycle.start()
    wait_for(lambda: len(healthy.accepted) == 100)
    # No attempt at the stuck one has even timed out yet.
    assert not stuck.accepted and len(stuck.paths) <= 32
    released.set()
    cycle.join()
    assert len(stuck.accepted) == 100


def kills():
    gauges = "abcde"
    project("api.requests_per_minute = 1000", gauges)
    receiver, chance, killed = Receiver(lambda _: time.sleep(0.02) or 204), random.Random(0), 0
    many([receiver], 100)
    for day, flow, total in [(3, 110, 500), (4, 210, 1000)]:
        morning(day, flow, gauges, command="key list")
        for attempt in range(12):
            cycle, before = (
                subprocess.Popen([PROGRAM, "run"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL),
                len(receiver.accepted),
            )
            if attempt < 4:
                time.sleep(chance.uniform(0, 0.3))
            else:
                goal = before + chance.randrange(1, 250)
                wait_for(lambda: len(receiver.accepted) >= goal or cycle.poll() is not None)
            cycle.kill()
            killed += cycle.wait() != 0
        run("run")
        assert len({headers["webhook-id"] for _, headers, _ in receiver.accepted}) == total
    for index in range(100):
        assert (
            receiver.types(f"/{index}") == sorted(receiver.types(f"/{index}"))
            and len(receiver.types(f"/{index}")) >= 10
        )
    assert killed >= 10
    print(f"  {killed} kills, 1000 notifications, {len(receiver.accepted) - 1000} repeats")


def emails():
    authority, context, inbox = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")

    class Handler:
        async def handle_DATA(self, _server, session, envelope):
            if session.host_name != "example.org":
                return "504 Helo command rejected: need a fully qualified hostname"
            inbox.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    def authenticate(_server, _session, _envelope, _mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"floods", b"sesame"))

    options = {"tls_context": context, "require_starttls": True, "authenticator": authenticate, "auth_required": True}
    smtp, port = Controller(Handler(), hostname="127.0.0.1", port=free_port(), **options), free_port()
    # It would print the handshake that is meant to fail.
    logging.getLogger("mail.log").disabled = True
    smtp.start()
    os.environ["FLOODCAST_SMTP_PASSWORD"] = "sesame"
    account = (
        f"[email]\nfrom = 'Floods <floods@example.org>'\nhost = '127.0.0.1'\nport = {smtp.port}\nusername = 'floods'"
    )
    project(f"public_url = 'http://127.0.0.1:{port}'\n{account}", "ab")
    morning(3, 110, "ab")
    subscribe("--gauge a --gauge b --language es --email reader@example.org")
    assert not inbox and "mail server failed" in run("deliveries list"), "an unknown authority was trusted"
    Path("floodcast.toml").write_text(
        Path("floodcast.toml").read_text().replace("[email]", "[email]\nca_file = 'ca.pem'")
    )
    Path("templates").mkdir()
    Path("templates/es.toml").write_text("link = 'Véase {link}'")
    run("deliveries retry")
    morning(4, 210, "ab")
    assert [message["subject"] for message in inbox] == ["Confirme su suscripción a las alertas de crecida"]
    with served(port):
        link = re.search(r"http\S+/confirm", inbox[0].get_content())[0]
        assert b"<button>" in request(link) and "unconfirmed" in run("subscription list")
        request(link, b"")
        wait_for(lambda: len(inbox) == 2)
        assert inbox[1]["subject"] == f"Alerta de crecida (peligro): {NAME}, ahora (y 1 más)"
        assert all(f"Véase http://127.0.0.1:{port}/gauges/{gauge}" in inbox[1].get_content() for gauge in "ab")
        assert inbox[1]["list-unsubscribe-post"] == "List-Unsubscribe=One-Click"
        request(inbox[1]["list-unsubscribe"].strip(" <>"), b"List-Unsubscribe=One-Click")
    morning(5, 310, "ab")
    assert len(inbox) == 2

    subscribe("--bulletin --language it --email desk@example.org")
    run("subscription confirm " + re.search(r"http\S+/confirm", inbox[2].get_content())[0])
    morning(6, 210, "ab")
    run("run")
    assert [message["subject"].split(".")[0] for message in inbox[3:]] == [
        f"Bollettino di piena del 1988-08-0{day}" for day in [5, 6]
    ]
    assert f"- {NAME} (51.190, 9.500): pericolo (ieri: estremo)" in inbox[4].get_content()
    smtp.stop()


def a_live_trigger():
    project()
    receiver = Receiver()
    morning(2)
    Path("trigger.toml").write_text("name = 'Early'\ngauges = ['a']\ndischarge_m3s = 50\nprobability = 0.5")
    subscribe(f"--trigger trigger.toml --webhook {receiver.url}/act")
    secret = run("subscription new-secret " + re.search(r"sub_\w+", run("subscription list"))[0]).strip()
    morning(3, 110)
    morning(4, 110)
    assert receiver.types("/act").count("trigger.activated") == 1
    _, headers, body = receiver.accepted[-1]
    message = Webhook(secret).verify(body, headers)
    assert message["type"] == "trigger.activated" and not message["data"]["exercise"], message
    assert message["data"]["gauges"][0]["peak"]["probability"] >= 0.5


def an_empty_desk():
    project("desk = { review = true, hold_minutes = 1 }")
    receiver, settings = Receiver(), Path("floodcast.toml").read_text()
    subscribe(f"--gauge a --webhook {receiver.url}/all")
    for day, flow, story in [(3, 110, []), (4, 210, ["alert.opened"])]:
        Path("floodcast.toml").write_text(f"deliver = false\n{settings}")
        morning(day, flow, command="forecast")
        Path("floodcast.toml").write_text(settings)
        run("deliveries send")
        assert receiver.types("/all") == story
        # The hold ends in two seconds. Without a server, the forecast waits for that.
        os.environ["FLOODCAST_NOW"] = f"1988-08-{day:02}T06:00:58Z"
        if story:
            with served():
                wait_for(lambda: len(receiver.accepted) == 2)
        else:
            run("forecast")
            assert receiver.types("/all") == ["alert.opened"]
    assert receiver.types("/all") == ["alert.opened", "alert.rose"]
    assert "sent without one" in json.loads(receiver.accepted[1][2])["data"]["text"]


def cap():
    project("", ["a<&é"])
    ring = [[9.5 + 0.2 * (step % 2), 50.5 + step / 500] for step in range(400)] + [[9, 51.3], [9, 50.5], [9.5, 50.5]]
    feature = {"type": "Feature", "properties": {"id": "a<&é"}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    Path("basin.geojson").write_text(json.dumps(feature))
    run("import gauges basin.geojson")

    def latest():
        with served() as server:
            feed = feedparser.parse(request(f"{server}/v1/alerts.atom"))
            assert not feed.bozo and feed.version == "atom10" and feed.feed.id and feed.feed.updated_parsed
            [link] = [link.href for link in feed.entries[0].links if link.type == "application/cap+xml"]
            message = etree.fromstring(request(link))
        if SCHEMA:
            SCHEMA.assertValid(message)
        return {element.tag.removeprefix(CAP): element.text for element in message.iter()}

    morning(3, 110, ["a<&é"])
    first = latest()
    assert first["status"] == "Test" and first["circle"] == "51.19,9.5 10" and "polygon" not in first, first
    run("import alert-areas basin.geojson")
    with open("floodcast.toml", "a") as settings:
        settings.write("\n[cap]\nsender = 'floods@example.org'\nstatus = 'Actual'\ninstruction = 'Keep <away>.'")
    messages = [latest()]
    morning(4, 310, ["a<&é"])
    messages.append(latest())
    run("desk lower a<&é --to danger --reason <dam>")
    messages.append(latest())
    assert "Forecaster's note: <dam>" in messages[2]["description"]
    # Climatology cannot end an alert, but taking back the readings that raised it does.
    run("exclude --gauge a<&é --from 1988-08-02 --to 1988-08-03")
    messages.append(latest())
    assert [message["msgType"] for message in messages] == ["Alert", "Update", "Update", "Cancel"], messages
    assert [message.get("severity") for message in messages] == ["Moderate", "Extreme", "Severe", None]
    for index, message in enumerate(messages):
        assert (
            message["status"] == "Actual"
            and message["sent"].endswith("-00:00")
            and not re.search("[ ,<&]", message["identifier"])
        )
        earlier = [",".join([each["sender"], each["identifier"], each["sent"]]) for each in messages[:index]]
        assert message.get("references", "").split() == earlier
    points = [[float(degrees) for degrees in pair.split(",")] for pair in messages[0]["polygon"].split()]
    assert 4 <= len(points) <= 100 and points[0] == points[-1] and all(lat > 50 > lon for lat, lon in points)
    assert messages[1]["urgency"] == "Immediate" and "circle" not in messages[0]
    assert messages[0]["areaDesc"] == NAME and messages[0]["expires"] == "1988-08-10T00:00:00-00:00"


if __name__ == "__main__":
    deliveries = [webhooks, a_message_that_is_always_refused, a_stuck_receiver, kills, emails]
    for check in [*deliveries, a_live_trigger, an_empty_desk, cap]:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            check()
        print(f"{check.__name__}: as it should be")
