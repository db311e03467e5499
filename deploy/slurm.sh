#!/usr/bin/env bash
# A batch as a Slurm array of eight shards, and their merge:
#
#   job=$(sbatch --parsable deploy/slurm.sh uploads.jsonl out)
#   sbatch --dependency=afterany:$job --wrap 'belvedere merge out/shard-* -o out'
#
#SBATCH --array=0-7
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=20G
#SBATCH --requeue
exec belvedere batch "$1" -o "$2/shard-$SLURM_ARRAY_TASK_ID" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" --require-gpu
