# shellcheck shell=dash
# Runs jobs as the tasks of Slurm arrays. executor.h lists what each function must do.
# The job ARRAY-N is task N of the array that is named gpufind-ARRAY. If sbatch sent the array to
# another cluster, the link ARRAY.cluster among the records holds that cluster's name.

prepare_job() {
    find_slurm
}

# record_cluster RECORDS BOOT CLUSTER SBATCH_OPTION...
record_cluster() {
    local records="$1" cluster="$3" option
    shift 3
    mkdir -p "$records"
    for option; do
        case $option in
        --job-name=gpufind-*) ln -sT -- "$cluster" "$records/${option#*=gpufind-}.cluster" ;;
        esac
    done
}

# submit_jobs FOLDER WRAPPER SBATCH_OPTION...
submit_jobs() {
    local wrapper="$2" answer
    find_slurm
    enter_folder "$1"
    shift 2
    answer=$(printf '#!/bin/sh\n%s\n' "$wrapper" | sbatch --parsable --no-requeue --chdir="$PWD" --output=/dev/null "$@") ||
        return
    case $answer in
    *\;?*) with_records record_cluster "${answer##*;}" "$@" ;;
    esac
    echo "submitted $answer"
}

# without_filters PROGRAM ARGUMENT...: a variable such as SQUEUE_PARTITION would hide jobs.
without_filters() (
    # shellcheck disable=SC2046
    unset $(env | sed -n -E 's/^((SQUEUE|SCANCEL)_[A-Z0-9_]*)=.*/\1/p')
    "$@"
)

# list_arrays ID...: prints the arrays that the jobs belong to.
list_arrays() {
    printf '%s\n' "$@" | sed 's/-[^-]*$//' | sort -u
}

# list_queue RECORDS ID...: a job that is no array has the task "N/A", and counts as task 0.
list_queue() {
    local records="$1" array cluster queue
    shift
    find_slurm
    for cluster in $(for array in $(list_arrays "$@"); do
        echo "=$(readlink "$records/$array.cluster")"
    done | sort -u); do
        cluster=${cluster#=}
        queue=$(without_filters squeue ${cluster:+"--clusters=$cluster"} -a -h -r -u "$(id -un)" -o ' %j-%K ' 2>/dev/null) ||
            return
        printf '%s\n' "$queue" | sed 's,-N/A $,-0 ,'
    done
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
    local records="$1" array cluster
    shift 3
    find_slurm
    for array in $(list_arrays "$@"); do
        cluster=$(readlink "$records/$array.cluster")
        without_filters scancel ${cluster:+"--clusters=$cluster"} -u "$(id -un)" -n "gpufind-$array" || true
    done
}
