#!/bin/sh
# The members of a river model's ensemble, one to each task. From the folder of a project on PostgreSQL:
#   job=$(sbatch --parsable --array 0-7 train.sbatch --to 2020-12-31 --minutes 60)
#   sbatch --dependency afterok:$job --wrap 'floodcast train join members/*.safetensors'
# Give --steps or --minutes. A task that is requeued goes on from its checkpoint.
#SBATCH --job-name floodcast-train
#SBATCH --array 0-3
#SBATCH --requeue
#SBATCH --open-mode append
#SBATCH --mem 4G
set -eu
exec floodcast train river --resume --seed "$SLURM_ARRAY_TASK_ID" --out "members/$SLURM_ARRAY_TASK_ID.safetensors" "$@"
