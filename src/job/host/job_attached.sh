# shellcheck shell=dash disable=SC2154
# The wrapper's part for a job whose user is attached. Descriptor 4 leads to the client.

# on_terminal TEXT: runs the shell text as the job. Its output goes through a pipe to be logged, so
# script gives it a terminal of its own.
on_terminal() {
    [ -n "$gpufind_piped" ] || eval "$1"
    export GPUFIND_START="$1" GPUFIND_SHELL="$SHELL"
    # shellcheck disable=SC2016
    SHELL=/bin/sh exec script -qefc \
        'set -- "$GPUFIND_START"; SHELL=$GPUFIND_SHELL; unset GPUFIND_START GPUFIND_SHELL; eval "$1"' /dev/null
}

# copy_errors PIPE: passes them on, whatever becomes of the log.
copy_errors() {
    trap '' INT QUIT TERM HUP XFSZ
    exec tee -a "$gpufind_log" <"$1" 2>/dev/null 3>&- 4>&-
}

# copy_output PIPE: a job's output may be a stream of data, so only its start and its end are logged.
copy_output() {
    trap '' INT QUIT TERM HUP XFSZ
    exec <"$1" 2>/dev/null 3>&1 4>&-
    (ulimit -f 131072; exec tee -a "$gpufind_log" /dev/fd/4 4>&1 >&3) |
        { tail -c 4194304 >"$gpufind_log.end" || cat >/dev/null; }
    if [ -s "$gpufind_log.end" ] && [ "$(wc -c <"$gpufind_log")" -ge 67108864 ]; then
        printf '\ngpufind: the log is cut here, at 64 MiB; the last 4 MiB of the output follow\n' |
            cat - "$gpufind_log.end" >>"$gpufind_log"
    fi
    rm -f "$gpufind_log.end"
}

pipe_output() {
    [ ! -t 1 ] || script -V 2>/dev/null | grep -q util-linux || return
    mkfifo -m 600 "$0.out" "$0.err" 2>/dev/null || return
    copy_output "$0.out" &
    gpufind_copiers=$!
    copy_errors "$0.err" >&3 &
    gpufind_copiers="$gpufind_copiers $!"
    exec >"$0.out" 3>"$0.err"
    rm -f "$0.out" "$0.err"
}

# A ControlMaster keeps the connection open after its client has gone, which only a write reveals.
client_is_there() {
    local line
    read -r line <"/proc/$$/stat"
    # shellcheck disable=SC2086
    set -- ${line##*) }
    [ "$2" = "$PPID" ] && { [ -t 4 ] || printf '\036%s.' "$gpufind_greeting" >&4; }
}

# An attached job runs even if the home cannot be written.
open_record() {
    gpufind_log=${gpufind_records%/*}/logs/$gpufind_id.log
    { make_private "${gpufind_log%/*}" && write_heading "$@" && write_record; } 2>/dev/null && return
    gpufind_log=/dev/null
    echo "gpufind: cannot write ${gpufind_records%/*}, so this job has no record and no log" >&2
}

run_attached() {
    begin_job "$@"
    gpufind_greeting=$6 gpufind_piped=''
    hold_lease 'gpufind: the GPUs were not taken up in time; try again'
    umask 077
    # The record comes first, since a client that has been greeted may mark it as killed.
    open_record "$9" "${10}"
    [ -z "$6" ] || printf '\n%s %s\n' "$6" "$$"
    exec 4>&1 3>&2
    [ "$gpufind_log" = /dev/null ] || ! pipe_output || gpufind_piped=yes
    exec 2>/dev/null
    start_helpers client_is_there
    run_command
    settle_leftovers
    release_gpus
    settle_time_limit
    [ -z "$gpufind_timed_out" ] || [ -n "$gpufind_piped" ] || tell_timed_out >>"$gpufind_log"
    exec >/dev/null 3>&-
    # As under ssh, the job lasts while any of its processes has the output open, and may be killed meanwhile.
    # shellcheck disable=SC2086
    [ -z "$gpufind_copiers" ] || wait $gpufind_copiers
    release_gpus
    finish_job
    # To a shell, a wrapper that was killed looks like one that passes on the status 137.
    [ -z "$gpufind_greeting" ] || printf '\036%s!' "$gpufind_greeting" >&4
    exit "$gpufind_status"
}
