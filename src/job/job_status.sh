# shellcheck shell=sh disable=SC2154
# How jobs stand. Given: $scheduler, which is empty on a host; on a cluster it is "ask" or "spare".

is_alive() {
    case $scheduler in
    '') [ "$3" = "$boot" ] && { kill -s 0 -- "-$2" || pgrep -s "$2"; } >/dev/null 2>&1 ;;
    spare) true ;;
    *) case $queue in *" gpufind-$1 "*) true ;; *) false ;; esac ;;
    esac
}

# Prints "ID STATE START END STATUS". A job that has not started by now is barred from starting.
show_job() {
    if [ ! -L "$records/$1.start" ]; then
        if [ -n "$scheduler" ] && is_alive "$1"; then
            echo "$1 queued"
            return
        fi
        ln -sT never "$records/$1.start" 2>/dev/null
    fi
    # shellcheck disable=SC2046
    set -- "$1" $(readlink "$records/$1.start")
    if [ "$2" = never ]; then
        echo "$1 never"
    elif [ -z "$2" ]; then
        echo "$1 unknown"
    elif [ ! -L "$records/$1.end" ] && is_alive "$@"; then
        echo "$1 running $4"
    elif ending=$(readlink "$records/$1.end"); then
        echo "$1 ended $4 ${ending#* } ${ending% *}"
    else
        echo "$1 lost $4"
    fi
}

# show_jobs ID...
show_jobs() {
    if [ "$scheduler" = ask ]; then
        queue=$(squeue -h -r -u "$(id -un)" -o ' %j-%K ' 2>/dev/null) || scheduler=spare
    fi
    [ -d "$records" ] || mkdir -p "$records"
    true <"$records" # makes a network file system look again
    section jobs
    for job; do show_job "$job"; done
    section now
    milliseconds
}

# stop_jobs SIGNAL ID...
stop_jobs() {
    signal=$1 cancelled=
    shift
    for job; do
        if [ -n "$scheduler" ]; then
            [ "${job%-*}" = "$cancelled" ] || scancel -u "$(id -un)" -n "gpufind-${job%-*}"
            cancelled=${job%-*}
            continue
        fi
        read -r group started_in _ <<END
$(readlink "$records/$job.start")
END
        [ -L "$records/$job.end" ] || ! is_alive "$job" "$group" "$started_in" || signal_job "$signal" "$group"
    done
}
