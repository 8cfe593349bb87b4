# What the Slurm jobs share. They source it from their own folder.
#
#   WHITTLE             the program (default: whittle)
#   WHITTLE_LAUNCHER    such as "srun --mpi=pmix" (default: mpirun)
#   WHITTLE_CHECKPOINT  the checkpoint's folder, which all nodes share (default: whittle-JOBID.checkpoint)
#   WHITTLE_RESTARTS    how often a job may requeue itself (default: 20)

# Runs whittle with the given arguments. On Slurm's warning signal it saves, and requeues the job.
run_resumable() {
    local launcher pid status=0 warned=false interrupted
    local checkpoint=${WHITTLE_CHECKPOINT:-whittle-$SLURM_JOB_ID.checkpoint}
    read -ra launcher <<<"${WHITTLE_LAUNCHER:-mpirun}"

    # A shell runs a trap only while it is not in a foreground command.
    "${launcher[@]}" "${WHITTLE:-whittle}" "$1" --checkpoint "$checkpoint" "${@:2}" &
    pid=$!
    trap 'warned=true interrupted=true; kill -USR1 "$pid" 2>/dev/null || true' USR1
    while interrupted=false; wait "$pid" && status=0 || status=$?; $interrupted; do :; done

    # A signal that comes before the ranks have started ends the launcher itself.
    if ((status != 75)) && ! { $warned && ((status == 128 + $(kill -l USR1))); }; then
        return "$status"
    fi
    if ((${SLURM_RESTART_COUNT:-0} >= ${WHITTLE_RESTARTS:-20})); then
        echo "Not requeued again. To go on, submit with a longer --time and WHITTLE_CHECKPOINT=$checkpoint" >&2
        return 75
    fi
    # The last task of an array has the array's own id, which would requeue all its tasks.
    local job=$SLURM_JOB_ID
    [[ -z ${SLURM_ARRAY_TASK_ID:-} ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
    echo "Requeueing job $job" >&2
    scontrol requeue "$job"
}
