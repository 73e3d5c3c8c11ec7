#!/usr/bin/env bash
# Runs a task as a Slurm job array, and then one job that finishes it from the cache.
#   array.sh SHARDS TASK [options of amuse-py exec]
# Give the site's options as SBATCH_PARTITION, SBATCH_ACCOUNT, SBATCH_TIMELIMIT and so on.
set -euo pipefail
shards=${1:?usage: array.sh SHARDS TASK [options of amuse-py exec]}
shift
mkdir -p amuse-logs
submit=(sbatch --parsable --job-name amuse-py --cpus-per-task "${CPUS:-8}"
    --mem-per-cpu "${MEMORY:-2G}")

array=$("${submit[@]}" --array "1-$shards" --output amuse-logs/%A_%a.out /dev/stdin "$@" <<'JOB'
#!/bin/sh
exec amuse-py exec "$@" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
JOB
)

# afterany, not afterok: the last job also computes whatever a failed shard left.
"${submit[@]}" --dependency "afterany:${array%;*}" --output amuse-logs/%j.out /dev/stdin "$@" <<'JOB'
#!/bin/sh
exec amuse-py exec "$@"
JOB
