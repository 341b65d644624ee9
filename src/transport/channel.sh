# shellcheck shell=dash disable=SC2154
# Runs one command as an ssh session would, on a connection that outlasts it. The client's requests come on
# descriptor 3, and descriptor 4 is the connection's standard error. This shell leads a process group.
# The client supplies gpufind_token and gpufind_command, and for a terminal gpufind_modes.

mark() {
    printf '\036%s %s\n' "$gpufind_token" "$*"
}

# take COUNT: reads exactly that many bytes before it writes any.
take() {
    dd bs="$1" count=1 iflag=fullblock
}

# offer VARIABLE=VALUE: as with SendEnv, what the login has set goes first.
offer() {
    eval "[ -n \"\${${1%%=*}+set}\" ]" || export "${1?}"
}

# serve_requests: its output is the command's input. More than a few keys are written in the background, so
# that a command that does not read holds no signal up. Killing the group hangs up on a command that still runs.
serve_requests() {
    local request value script
    while read -r request value; do
        # shellcheck disable=SC2086
        case $request in
        keys) take "$value" ;;
        input) take "$value" | { (take "$value" <&5; mark taken $? >&4) & } 5<&0 ;;
        close) exec >/dev/null ;;
        stty) stty $value ;;
        nothing) ;;
        ping) mark pong >&4 ;;
        script)
            script=$(take "$value")
            (exec >/dev/null; (eval "section() { :; }; $script"); mark 'done' $? >&4) &
            ;;
        *) break ;;
        esac
    done
    kill -s KILL 0
}

start_command() {
    exec 2>&6 4>&- 5>&- 6>&- 7>&-
    [ -n "$gpufind_modes" ] || exec setsid sh -c "$gpufind_command"
    export GPUFIND_SHELL="$SHELL"
    SHELL=/bin/sh exec script -qefc "
        export SHELL=\"\$GPUFIND_SHELL\" SSH_TTY=\"\$(tty)\"
        unset GPUFIND_SHELL
        stty $gpufind_modes
        printf '\\036%s terminal %s\\n' $gpufind_token \"\$SSH_TTY\"
        $gpufind_command" /dev/null 2>/dev/null
}

# run_command: the copies by cat end once no process has the command's output open, so that none can write
# into the connection's next use.
run_command() {
    exec 3>&- 5>&1
    set -- "$({ { { (start_command); echo $? >&7; } | cat >&5; } 6>&1 | cat >&4; } 7>&1)"
    mark end "$1"
    mark end "$1" >&4
}

open_channel() {
    take 1 </dev/null || exit
    mark begin
    mark begin >&4
    serve_requests <&3 | run_command
}
