#!/usr/bin/env bash
# A batch as a Slurm array of shards, and their merge, which names any shard that did not finish:
#
#   job=$(sbatch --parsable deploy/slurm.sh uploads.jsonl out)
#   sbatch --dependency=afterany:$job --wrap 'belvedere merge out/shard-* -o out'
#   sbatch --array=2,5 deploy/slurm.sh uploads.jsonl out        # those shards again
#   sbatch --array=0-31 deploy/slurm.sh uploads.jsonl out 32    # another number of shards than eight
#
#SBATCH --array=0-7
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=20G
#SBATCH --requeue

# Not the size of the array, which is smaller when only some shards run again.
shards=${3:-8}
exec belvedere batch "$1" -o "$2/shard-$SLURM_ARRAY_TASK_ID" --shard "$SLURM_ARRAY_TASK_ID/$shards" --require-gpu
