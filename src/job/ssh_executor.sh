# shellcheck shell=dash
# Runs jobs as plain processes. executor.h lists what each function must do.

prepare_job() {
    true
}

submit_jobs() {
    detach "$@"
}

list_queue() {
    true
}

is_queued() {
    false
}

# is_running QUEUE ID PID STARTED_IN BOOT
is_running() {
    [ "$4" = "$5" ] && { kill -s 0 -- "-$3" || pgrep -s "$3"; } >/dev/null 2>&1
}

# signal_recorded RECORDS BOOT SIGNAL ID...
signal_recorded() {
    local records="$1" boot="$2" signal="$3" id
    shift 3
    for id; do
        # shellcheck disable=SC2046
        set -- $(readlink "$records/$id.start")
        [ -L "$records/$id.end" ] || ! is_running '' "$id" "$1" "$2" "$boot" || signal_session "$signal" "$1"
    done
}
