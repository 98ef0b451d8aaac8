#!/bin/bash
# Runs a command beside a PostgreSQL server of its own, which listens on a socket in a temporary folder.
# FLOODCAST_TEST_POSTGRES is its URL, and FLOODCAST_TEST_PG_CTL the command that stops and starts it.
set -euo pipefail
"$(dirname "$0")/setup.sh" postgresql
scratch=$(mktemp -d)
programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort --version-sort | tail -n 1)
as_server=(env --chdir "$scratch")
# PostgreSQL refuses to run as root.
if [ "$(id -u)" = 0 ]; then
    as_server+=(runuser -u postgres --)
    chown postgres "$scratch"
fi
control=("${as_server[@]}" "$programs/pg_ctl" --pgdata database --silent --log log)
trap '"${control[@]}" stop --mode immediate || tail "$scratch/log" || true; rm -rf "$scratch"' EXIT
# As on most servers, text is sorted as in a dictionary, and not by its bytes as in SQLite.
"${as_server[@]}" "$programs/initdb" --pgdata database --username floodcast --auth trust --encoding UTF8 --no-sync \
    --locale-provider icu --icu-locale en-US >/dev/null
printf "listen_addresses = ''\nunix_socket_directories = '%s'\n" "$scratch" >>"$scratch/database/postgresql.conf"
# The data is thrown away, so it need not reach the disk.
printf 'fsync = off\nmax_wal_size = 128MB\n' >>"$scratch/database/postgresql.conf"
"${control[@]}" start
FLOODCAST_TEST_POSTGRES="postgres://floodcast@localhost/postgres?host=$scratch" FLOODCAST_TEST_PG_CTL="${control[*]}" "$@"
