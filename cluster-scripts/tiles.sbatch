#!/usr/bin/env bash
# Writes one 3D Tiles tileset, and requeues itself until that is done.
#
#   sbatch --nodes 4 --ntasks-per-node 32 tiles.sbatch blocks city --crs EPSG:25832
#
#SBATCH --job-name=whittle-tiles --time=4:00:00
#SBATCH --signal=B:USR1@300 --requeue --open-mode=append
set -euo pipefail

# Slurm runs a copy of this file, but remembers where the original is.
original=$(squeue --noheader --jobs "$SLURM_JOB_ID" --format %o)
# shellcheck source=cluster-scripts/slurm-common.sh
source "${WHITTLE_SCRIPTS:-$(dirname "${original%%.sbatch*}")}/slurm-common.sh"

run_resumable tiles "$@"
