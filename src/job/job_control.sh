# shellcheck shell=dash
# Shows and signals jobs. The executor supplies list_queue, is_queued, is_running and signal_recorded.

# show_job RECORDS BOOT QUEUE ID: prints "ID STATE START END STATUS". A job that has neither started
# nor been queued by now is barred from starting, so that it can safely be started again.
show_job() {
    local record="$1/$4" boot="$2" queue="$3" id="$4" ending
    if [ ! -L "$record.start" ]; then
        if is_queued "$queue" "$id"; then
            echo "$id queued"
            return
        fi
        ln -sT never "$record.start" 2>/dev/null
    fi
    # shellcheck disable=SC2046
    set -- $(readlink "$record.start")
    if [ "$1" = never ]; then
        echo "$id never"
    elif [ -z "$1" ]; then
        echo "$id unknown"
    elif [ ! -L "$record.end" ] && is_running "$queue" "$id" "$1" "$2" "$boot"; then
        echo "$id running $3"
    elif ending=$(readlink "$record.end"); then
        echo "$id ended $3 ${ending#* } ${ending% *}"
    else
        echo "$id lost $3"
    fi
}

# show_jobs RECORDS BOOT ASK_SCHEDULER ID...: ASK_SCHEDULER is "yes" or empty.
show_jobs() {
    local records="$1" boot="$2" asks="$3" queue=unknown id
    shift 3
    for id; do
        set -- "$@" "${id%%=*}"
        shift
    done
    [ -z "$asks" ] || queue=$(list_queue "$records" "$@") || queue=unknown
    [ -d "$records" ] || mkdir -p "$records"
    true <"$records" # makes a network file system look again
    section jobs
    for id; do show_job "$records" "$boot" "$queue" "$id"; done
    section now
    milliseconds
}

# signal_jobs RECORDS BOOT SIGNAL JOB...: each JOB is the id of a record. An attached job has no
# record, and comes alone as "PID:BOOT"; its BOOT is empty if the client runs on this machine.
signal_jobs() {
    case $4 in
    *: | *:"$2") signal_session "$3" "${4%%:*}" ;;
    *:*) false ;;
    *) signal_recorded "$@" ;;
    esac && section sent
}
