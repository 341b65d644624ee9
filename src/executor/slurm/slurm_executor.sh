# shellcheck shell=dash disable=SC2154
# Runs jobs through Slurm. executor.h lists what each function must do. A batch's job ARRAY-N is task N
# of the array that is named gpufind-ARRAY. If sbatch sent the array to another cluster, the link
# ARRAY.cluster among the records holds that cluster's name. Any other job is an srun on the login node.

prepare_job() {
    find_slurm
}

runs_under_scheduler() {
    [ "$gpufind_kind" = task ]
}

# job_step.sh does the wrapper's waiting on an srun's nodes.
command_runs_here() {
    [ "$gpufind_kind" != srun ]
}

# srun exits with 0 if it gives up on a step that it has told to end, so its 0 then proves nothing.
doubt_success() {
    [ "$gpufind_status" = 0 ] || return 0
    [ ! -L "$gpufind_record.interrupt" ] || gpufind_status=130
    [ ! -L "$gpufind_record.kill" ] || gpufind_status=143
}

# announce_job RECORD: on the compute node, records Slurm's id, the start, the nodes and the GPUs.
announce_job() {
    ! runs_under_scheduler || ln -sT \
        "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID} 0 $SLURM_JOB_NODELIST $SLURM_JOB_GPUS" \
        "$1.slurm" 2>/dev/null
}

# submit_jobs WRAPPER SBATCH_OPTION...
submit_jobs() {
    local wrapper="$1" answer
    find_slurm
    shift
    unset HIP_VISIBLE_DEVICES # Slurm replaces the login's other device variables, but not this one
    answer=$(printf '#!/bin/sh\n%s\n' "$gpufind_common$wrapper" |
        sbatch --parsable --no-requeue --chdir="$PWD" --output=/dev/null "$@") || return
    umask 077
    read_time
    make_private "$gpufind_records" && describe_jobs
    case $answer in
    *\;?*) ln -sT -- "${answer##*;}" "$gpufind_records/${gpufind_id%-*}.cluster" ;;
    esac
    echo "submitted $answer"
}

# owns_record ID KIND MACHINE: another login node's srun can be judged once Slurm has started it.
owns_record() {
    case $2 in
    srun) [ "$3" = "$gpufind_machine" ] || [ -L "$gpufind_records/$1.slurm" ] ;;
    task | -) [ "$1" != "${1%-*}" ] ;;
    *) false ;;
    esac
}

# without_filters PROGRAM ARGUMENT...: a variable such as SQUEUE_PARTITION would hide jobs.
without_filters() (
    # shellcheck disable=SC2046
    unset $(env | sed -n -E 's/^((SQUEUE|SCANCEL)_[A-Z0-9_]*)=.*/\1/p')
    "$@"
)

# list_clusters ID...: prints "=CLUSTER" for each cluster of the jobs, and "=" for the login node's own.
list_clusters() {
    local array
    for array in $(printf '%s\n' "$@" | sed 's/-[^-]*$//' | sort -u); do
        echo "=$(readlink "$gpufind_records/$array.cluster")"
    done | sort -u
}

# queue_of CLUSTER: a job that is no array counts as task 0.
queue_of() {
    local queue
    queue=$(without_filters squeue ${1:+"--clusters=$1"} -a -h -r -u "$(id -un)" -o ' %j-%K %i ' 2>/dev/null) || return
    printf '%s\n' "$queue" | sed '/^ gpufind-/!s/.* \([^ ]* \)$/ - \1/; s/^ gpufind-/ /; s,-N/A \([0-9]* \)$,-0 \1,'
}

list_queue() {
    local cluster
    find_slurm
    for cluster in $(list_clusters "$@"); do
        queue_of "${cluster#=}" || return
    done
}

# is_queued QUEUE ID: without Slurm's word, a task is taken to be there still.
is_queued() {
    [ "$2" != "${2%-*}" ] || return
    case $1 in
    unknown | *" $2 "*) true ;;
    *) false ;;
    esac
}

slurm_id_of() {
    readlink "$gpufind_records/$1.slurm" | cut -d' ' -f1
}

# Asking loads the controller, so a task asks only after a TERM, and an srun only after a minute, which
# is Slurm's shortest limit.
scheduler_timed_out() {
    local now _
    read -r now _ </proc/uptime
    [ -n "$gpufind_signalled" ] || { ! runs_under_scheduler && [ $((${now%.*} - ${gpufind_uptime%.*})) -ge 55 ]; } || return
    [ -L "$gpufind_record.slurm" ] &&
        [ "$(without_filters squeue -a -h -t all -j "$(slurm_id_of "$gpufind_id")" -o %r)" = TimeLimit ]
}

# is_running QUEUE ID PID STARTED_IN
is_running() {
    if [ "$2" != "${2%-*}" ]; then
        is_queued "$1" "$2"
    elif [ "$4" = "$gpufind_boot" ]; then
        wrapper_is_running "$2" "$3" "$4"
    else
        case $1 in
        unknown | *" $(slurm_id_of "$2") "*) true ;;
        *) false ;;
        esac
    fi
}

# cancel_tasks ID...
cancel_tasks() {
    local cluster queue
    for cluster in $(list_clusters "$@"); do
        cluster=${cluster#=}
        queue=$(queue_of "$cluster") || return
        queue=$(printf '%s\n' "$@" "$queue" | awk 'NF == 1 { wanted[$1] } NF == 2 && $1 in wanted { print $2 }')
        # shellcheck disable=SC2086
        [ -z "$queue" ] || without_filters scancel ${cluster:+"--clusters=$cluster"} $queue
    done
    return 0
}

# signal_open SIGNAL ID...: scancel sends TERM and then KILL by itself, while srun would kill at once.
signal_open() {
    local signal="$1"
    shift
    find_slurm
    [ "$signal" != INT ] || ln -sT sent "$gpufind_records/$1.interrupt" 2>/dev/null
    if [ "$1" != "${1%-*}" ]; then
        cancel_tasks "$@"
    elif [ "$signal" != TERM ] || [ ! -L "$gpufind_records/$1.slurm" ]; then
        signal_wrapped "$signal" "$1"
    else
        without_filters scancel "$(slurm_id_of "$1")"
    fi
}
