# shellcheck shell=dash
# Runs jobs as the tasks of Slurm arrays. executor.h lists what each function must do.
# The job ARRAY-N is task N of the array that is named gpufind-ARRAY.

prepare_job() {
    find_slurm
}

# submit_jobs FOLDER WRAPPER SBATCH_OPTION...
submit_jobs() {
    local wrapper="$2" answer
    find_slurm
    enter_folder "$1"
    shift 2
    answer=$(printf '#!/bin/sh\n%s\n' "$wrapper" | sbatch --parsable --no-requeue --chdir="$PWD" --output=/dev/null "$@") &&
        echo "submitted ${answer%%;*}"
}

list_queue() {
    find_slurm
    squeue -h -r -u "$(id -un)" -o ' %j-%K ' 2>/dev/null
}

# is_queued QUEUE ID: without Slurm's word, a job is taken to be there still.
is_queued() {
    case $1 in
    unknown | *" gpufind-$2 "*) true ;;
    *) false ;;
    esac
}

is_running() {
    is_queued "$1" "$2"
}

# signal_recorded RECORDS BOOT SIGNAL ID...: scancel sends TERM and then KILL by itself.
signal_recorded() {
    local id array=''
    shift 3
    find_slurm
    for id; do
        [ "${id%-*}" = "$array" ] || scancel -u "$(id -un)" -n "gpufind-${id%-*}"
        array=${id%-*}
    done
}
