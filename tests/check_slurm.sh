#!/bin/bash
# Runs the Slurm scripts on a cluster of this one machine, killing and requeueing a task of each. It needs root.
# Usage: scripts/with-postgres.sh tests/check_slurm.sh DEMO_PROJECT
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh slurmctld slurmd slurm-client munge
scripts=$PWD/deploy/slurm
cluster=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$cluster"' EXIT
cp -R "$1" "$cluster/project"
export PATH=$PWD/target/release:$PATH SLURM_CONF=$cluster/slurm.conf FLOODCAST_NOW=1984-02-09T06:00:00Z
chmod 755 "$cluster"
cd "$cluster/project"

cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$cluster/munge.socket,cred_expire=5
StateSaveLocation=$cluster/state
SlurmdSpoolDir=$cluster/spool
SlurmctldPidFile=$cluster/slurmctld.pid
SlurmdPidFile=$cluster/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192
PartitionName=all Nodes=ALL Default=YES
END
mungekey --keyfile "$cluster/munge.key"
munged --foreground --force --key-file "$cluster/munge.key" --socket "$cluster/munge.socket" \
    --pid-file "$cluster/munge.pid" --seed-file "$cluster/munge.seed" 2>"$cluster/munge.log" &
await() { for _ in $(seq 1500); do "$@" && return; sleep 0.2; done; echo "waited in vain for: $*" >&2; tail "$cluster"/*.log ./*.out >&2; exit 1; }
await test -S "$cluster/munge.socket"
slurmctld -D >"$cluster/slurmctld.log" 2>&1 &
slurmd -D >"$cluster/slurmd.log" 2>&1 &
is_idle() { [ "$(sinfo --noheader --format %t)" = idle ] && [ -z "$(squeue --noheader)" ]; }
is_running() { [ "$(squeue --noheader --jobs "$1" --format %T)" = RUNNING ]; }
has_no_run() { ! floodcast export forecast --kind live >/dev/null 2>&1; }
await is_idle

requeue() {
    await is_running "$1"
    sleep 1
    scontrol requeue "$1"
    scontrol show job "$1" | grep -q Restarts=1
}

floodcast backup ../copy 2>/dev/null
floodcast -C ../copy copy --to "$FLOODCAST_TEST_POSTGRES" 2>/dev/null
members=(--members 10000 --weather emulator --refit)
floodcast forecast "${members[@]}" >/dev/null
floodcast export forecast --out whole.csv
export FLOODCAST_DATABASE_URL=$FLOODCAST_TEST_POSTGRES
job=$(sbatch --parsable --array 0-2 "$scripts/forecast.sbatch" "${members[@]}")
sbatch --quiet --dependency "afterany:$job" --wrap 'floodcast forecast --gather'
requeue "${job}_0"
await grep -qs "The run waits for" "slurm-${job}_1.out"
has_no_run
await is_idle
# Gauges, severities, and flows to 1e-5.
floodcast export forecast | paste -d '\n' - whole.csv | awk -F , 'NR % 2 { split($0, ours); next }
    ours[1] != $1 || ours[18] != $18 || (ours[8] - $8) ^ 2 > (1e-5 * $8) ^ 2 { exit 1 } END { if (NR != 44) exit 1 }'
echo "a requeued shard: the same forecast as without shards"

job=$(sbatch --parsable --array 0-1 "$scripts/train.sbatch" --to 1985-12-31 --minutes 0.6 --cells 16)
sbatch --quiet --dependency "afterok:$job" --wrap 'floodcast train join members/*.safetensors'
await is_running "${job}_1"
sleep 24
requeue "${job}_1"
await is_idle
grep -q "going on from step" "slurm-${job}_1.out"
floodcast forecast | grep -q "supersedes"
echo "a requeued training: went on from its checkpoint, and was joined"
