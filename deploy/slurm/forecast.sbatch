#!/bin/sh
# Makes today's forecast, with one shard in each array task.
# Submit it from the folder of a project that uses PostgreSQL:
#   job=$(sbatch --parsable --array 0-15 forecast.sbatch)
#   sbatch --dependency afterany:$job --wrap 'floodcast forecast --gather'
# Arguments are passed to `floodcast forecast`. A task can be requeued at any time on the same UTC day.
#SBATCH --job-name floodcast-forecast
#SBATCH --array 0-3
#SBATCH --requeue
#SBATCH --open-mode append
#SBATCH --time 60
#SBATCH --mem 2G
set -eu
# The number of shards comes from the highest task id. The task count would be 1 when you submit a single task again.
# When you do that, set SHARDS to the total number of shards.
shards=${SHARDS:-$((SLURM_ARRAY_TASK_MAX + 1))}
exec floodcast forecast --shard "$SLURM_ARRAY_TASK_ID/$shards" "$@"
