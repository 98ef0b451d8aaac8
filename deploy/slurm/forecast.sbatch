#!/bin/sh
# Today's forecast, a shard to each task. From the folder of a project on PostgreSQL:
#   job=$(sbatch --parsable --array 0-15 forecast.sbatch)
#   sbatch --dependency afterany:$job --wrap 'floodcast forecast --gather'
# Arguments go to `floodcast forecast`. A task can be requeued at any moment of the same UTC day.
#SBATCH --job-name floodcast-forecast
#SBATCH --array 0-3
#SBATCH --requeue
#SBATCH --open-mode append
#SBATCH --time 60
#SBATCH --mem 2G
set -eu
# Not the count of tasks, which is 1 when a single task is submitted again. Set SHARDS then.
shards=${SHARDS:-$((SLURM_ARRAY_TASK_MAX + 1))}
exec floodcast forecast --shard "$SLURM_ARRAY_TASK_ID/$shards" "$@"
