#!/usr/bin/env bash
# Runs whittle on machines that have no scheduler. Each needs ssh without a password, Open MPI, and the
# program and this folder at the same paths. The hostfile has a line for each, such as "node1 slots=16".
#
#   on-hosts.sh hosts.txt simplify huge.ply small.ply --ratio 1% --checkpoint saved
#
# With --checkpoint, SIGUSR1 to this process saves and exits.
set -euo pipefail

if (($# < 2)) || [[ ! -r $1 ]]; then
    echo "usage: $0 HOSTFILE COMMAND [ARGUMENT...], with a hostfile that can be read" >&2
    exit 2
fi
# A shell that ssh starts may have another PATH.
if ! program=$(command -v "${WHITTLE:-whittle}"); then
    echo "$0: cannot find ${WHITTLE:-whittle}; set WHITTLE to the program's path" >&2
    exit 2
fi
exec mpirun --hostfile "$1" --wdir "$PWD" "$(realpath -s "$program")" "${@:2}"
