#!/bin/sh
# Trains an ensemble of river models, with one network in each array task.
# Submit it from the folder of a project that uses PostgreSQL:
#   job=$(sbatch --parsable --array 0-7 train.sbatch --to 2020-12-31 --minutes 60)
#   sbatch --dependency afterok:$job --wrap 'floodcast train join members/*.safetensors'
# Pass --steps or --minutes. A requeued task continues from its checkpoint.
#SBATCH --job-name floodcast-train
#SBATCH --array 0-3
#SBATCH --requeue
#SBATCH --open-mode append
#SBATCH --mem 4G
set -eu
exec floodcast train river --resume --seed "$SLURM_ARRAY_TASK_ID" --out "members/$SLURM_ARRAY_TASK_ID.safetensors" "$@"
