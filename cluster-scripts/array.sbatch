#!/usr/bin/env bash
# Simplifies many scans, one for each task of an array. Task N takes line N of the list, which has an input's
# path, a tab, and the output's path. The other arguments go to whittle.
#
#   sbatch --array 1-250 --ntasks 8 array.sbatch scans.tsv --ratio 1%
#
#SBATCH --job-name=whittle-array --time=1:00:00 --nodes=1
#SBATCH --signal=B:USR1@300 --requeue --open-mode=append
set -euo pipefail

# Slurm runs a copy of this file, but remembers where the original is.
original=$(squeue --noheader --jobs "$SLURM_JOB_ID" --format %o)
# shellcheck source=cluster-scripts/slurm-common.sh
source "${WHITTLE_SCRIPTS:-$(dirname "${original%%.sbatch*}")}/slurm-common.sh"

list=${1:?give the list of scans}
task=${SLURM_ARRAY_TASK_ID:?submit this with --array 1-N}
line=$(awk -v task="$task" 'NR == task' <"$list")
IFS=$'\t' read -r input output <<<"${line%$'\r'}"
if [[ -z $output ]]; then
    echo "$list: line $task does not have an input, a tab and an output" >&2
    exit 2
fi
mkdir -p -- "$(dirname -- "$output")"
WHITTLE_CHECKPOINT=$output.checkpoint run_resumable simplify "${@:2}" -- "$input" "$output"
