# shellcheck shell=dash disable=SC2154
# Shows and signals jobs. The executor supplies list_queue, is_queued, is_running and signal_job.
# A status is "ID STATE START END STATUS", as far as those are known, and then those of "killed", "time"
# (for a job that its time limit killed) and "restarted" that apply.

# show_status ID STATE [START [END STATUS]]: a record of version 1 may hold any text.
show_status() {
    local line="$1 $2" id="$1" number
    shift 2
    for number; do
        case $number in
        '' | *[!0-9]*) number=0 ;;
        esac
        line="$line $number"
    done
    if [ -L "$gpufind_records/$id.kill" ]; then
        line="$line killed"
        [ ! -L "$gpufind_records/$id.time" ] || line="$line time"
    fi
    echo "$line"
}

# show_gone ID START LOG: for a job that has gone without recording its end.
show_gone() {
    local last
    last=$(tail -n 200 -- "$3" 2>/dev/null | grep -a "^gpufind: job $1 ended at ")
    case $last in
    "gpufind: job $1 ended at "*" with status "[0-9]*) show_status "$1" ended "$2" 0 "${last##* }" ;;
    *) show_status "$1" lost "$2" ;;
    esac
}

# is_between_tries ID: for a job without a start. A waiter may have put it back in line after its record was read.
is_between_tries() {
    set -- "$1" "${gpufind_records%/*}"/waiting-v1/*."$1"/failed.*
    [ -e "$2" ] && [ ! -L "$gpufind_records/$1.kill" ]
}

# show_unrecorded QUEUE ID LOG BARS: if BARS is "yes", a job that has not started is barred from
# starting, so that it can safely be started again. Returns 1 if the job has a record by now.
show_unrecorded() {
    if is_queued "$1" "$2" || is_between_tries "$2"; then
        show_status "$2" queued
    elif [ -n "$(with_variable GPUFIND_WRAPPER "$2")" ]; then
        show_status "$2" "$([ -f "$3" ] && echo running || echo queued)"
    elif [ -f "$3" ] || [ -z "$4" ]; then
        show_gone "$2" 0 "$3"
    else
        make_private "$gpufind_records"
        ln -sT never "$gpufind_records/$2.start"
        return 1
    fi
} 2>/dev/null

# show_ended ID: in one process, since a batch pays for it once a job. Fails unless both links are
# as a wrapper writes them; BusyBox's readlink fails too, since it takes only one.
show_ended() {
    local links
    [ -L "$gpufind_records/$1.end" ] &&
        links=$(readlink "$gpufind_records/$1.start" "$gpufind_records/$1.end" 2>/dev/null) || return
    # shellcheck disable=SC2086
    set -- "$1" $links
    [ $# = 6 ] && show_status "$1" ended "$4" "$6" "$5"
}

# is_retriable ID: whether a waiter will start the job again if its host has restarted. One that the
# restart has ended is started anew.
is_retriable() {
    set -- "$1" "${gpufind_records%/*}"/waiting-v1/*."$1"/retriable.*
    [ -e "$2" ] && [ ! -L "$gpufind_records/$1.kill" ] || return
    ! command -v restart_waiters >/dev/null || is_served "$1" || restart_waiters
    true
}

# show_job QUEUE ID LOG BARS
show_job() {
    local record="$gpufind_records/$2" queue="$1" id="$2" log="$3" name='' ending
    ! show_ended "$id" || return 0
    [ -L "$record.start" ] || ! show_unrecorded "$@" || return 0
    # shellcheck disable=SC2046
    set -- $(readlink "$record.start")
    [ "$2" != "$gpufind_boot" ] || read -r name 2>/dev/null <"/proc/$1/comm"
    if [ "$1" = never ]; then
        show_status "$id" never
    elif [ -z "$1" ]; then
        show_status "$id" unknown
    elif [ ! -L "$record.end" ] && [ "${name% *}" = ended ]; then
        show_status "$id" ended "$3" 0 "${name#* }"
    elif [ ! -L "$record.end" ] && is_running "$queue" "$id" "$1" "$2"; then
        show_status "$id" running "$3"
    elif ending=$(readlink "$record.end"); then
        show_status "$id" ended "$3" "${ending#* }" "${ending%% *}"
    elif [ "$2" != "$gpufind_boot" ] && { is_retriable "$id" || [ "$(readlink "$record.start")" != "$*" ]; }; then
        show_status "$id" queued # a waiter may have put it back in line just now
    elif [ "$2" != "$gpufind_boot" ]; then
        echo "$(show_gone "$id" "$3" "$log") restarted"
    else
        show_gone "$id" "$3" "$log"
    fi
}

show_clock() {
    section now
    read_time
    echo "$gpufind_ms"
}

# show_jobs ASK_SCHEDULER ID=LOG...: ASK_SCHEDULER is "yes" or empty.
show_jobs() {
    local asks="$1" queue=unknown job log
    shift
    # shellcheck disable=SC2046
    [ -z "$asks" ] || queue=$(list_queue $(for job; do echo "${job%%=*}"; done)) || queue=unknown
    true 2>/dev/null <"$gpufind_records" # makes a network file system look again
    section jobs
    for job; do
        log=${job#*=}
        case $log in
        \~/*) log=$HOME${log#?} ;;
        esac
        show_job "$queue" "${job%%=*}" "$log" yes
    done
    show_clock
}

# is_wrapper ID PID
is_wrapper() {
    local name
    read -r name 2>/dev/null <"/proc/$2/comm"
    [ "$name" = "job-$1" ] || [ -n "$(with_variable GPUFIND_WRAPPER "$1" "$2")" ]
}

# session_of ID: prints the wrapper's process id, unless that may belong to another process by now.
session_of() {
    # shellcheck disable=SC2046
    set -- "$1" $(readlink "$gpufind_records/$1.start")
    [ "$3" != "$gpufind_boot" ] || ! is_wrapper "$1" "$2" || echo "$2"
}

# signal_wrapped SIGNAL ID: for a job whose wrapper runs on this machine.
signal_wrapped() {
    signal_processes "$1" "$2" "$(session_of "$2")"
}

# wrapper_is_running ID PID STARTED_IN: or a process of the job that has outlived it.
wrapper_is_running() {
    local line
    [ "$3" = "$gpufind_boot" ] || return
    if read -r line 2>/dev/null <"/proc/$2/stat" && kill -0 "$2" 2>/dev/null; then
        line=${line##*) }
        [ "${line%% *}" = Z ] || ! is_wrapper "$1" "$2" || return 0
    fi
    [ -n "$(job_processes "$1" "$(session_of "$1")")" ]
}

# stop_leftovers ID: for a job that has ended, and may have left processes in the background.
stop_leftovers() {
    local round=0
    section spared
    name_multiplexers "$1" ''
    echo
    signal_wrapped TERM "$1" || return 0
    while [ $((round += 1)) -le 24 ] && signal_wrapped "$([ $round -le 16 ] && echo 0 || echo KILL)" "$1"; do
        sleep 0.25
    done
    section stopped
}

# signal_jobs SIGNAL ID...: any signal but INT means that the job is to end.
signal_jobs() {
    local signal="$1" id
    shift
    for id; do
        [ ! -L "$gpufind_records/$id.end" ] && set -- "$@" "$id" && { [ "$signal" = INT ] || mark_killed "$id"; }
        shift
    done
    [ $# = 0 ] || signal_open "$signal" "$@" && section sent
}
