# shellcheck shell=dash disable=SC2154,SC2034
# Runs on the user's terminal, and leads into a running job: back to the tmux of a job of `gpufind shell`, or
# into a second shell, the guest, in any other. Exits with 75 if the job goes on afterwards.

# refuse MESSAGE
refuse() {
    printf 'gpufind: %s\n' "$1" >&2
    exit 125
}

has_ended() {
    [ -L "$record.end" ] || ! wrapper_is_running "$id" "$wrapper" "$gpufind_boot"
}

# Prints the oldest process that has the job's variables, which is its command while that runs.
find_command() {
    local pid
    for pid in $(with_variable GPUFIND_RECORD "$id"); do cat "/proc/$pid/stat"; done 2>/dev/null |
        awk '{ pid = $1; sub(/^.*\) /, "") } !oldest || $20 < start || ($20 == start && pid < oldest) { oldest = pid; start = $20 }
            END { print oldest }'
}

# has_variable PID NAME
has_variable() {
    list_environment "$1" | grep -aq "^$2="
}

# Sets `command`, and `kept` to the folder of its keeper if it is one. Fails while the setup runs.
# The variables are read once, since a process that ends meanwhile would seem to lack them.
is_ready() {
    local names
    command=$(find_command) kept=''
    [ -n "$command" ] || return
    names=$(list_environment "$command" | LC_ALL=C sed -n 's/^GPUFIND_\([A-Z]*\)=.*/<\1>/p')
    case $names in
    *'<SETUP>'* | '') return 1 ;;
    *'<KEEPER>'*) ;;
    *) return 0 ;;
    esac
    kept=$(shell_folder "$id" "$command")
    [ -e "$kept/ready" ] && make_own_folder "$kept" && { [ -S "$kept/socket" ] || [ ! -L "$kept/tmux" ]; }
}

await_command() {
    local looks=0
    until is_ready; do
        if has_ended; then
            tail -n 20 -- "$(sed -n 3p "$record.job")" >&2
            refuse "job $id ended before a shell could start"
        fi
        looks=$((looks + 1))
        [ $looks != 15 ] || echo "gpufind: waiting for the setup of job $id; Ctrl-C leaves it running" >&2
        [ -n "$command" ] || [ $looks -lt 300 ] || refuse "no process of job $id shows its variables, so a shell cannot be given them"
        sleep "$([ $looks -lt 15 ] && echo 0.1 || echo 0.5)"
    done
}

# The guest is a process of the job, and ends when that is told to stop or has given up its GPUs. A lease
# that was wiped is back within a second.
watch_guest() {
    local missing=0 gpufind_marker=GPUFIND_GUEST
    while any_is_alive "$$" && [ ! -L "$record.end" ] && [ ! -L "$record.kill" ] && [ $missing -lt 5 ]; do
        if [ -L "$1" ]; then missing=0; else missing=$((missing + 1)); fi
        sleep 0.5
    done
    rm -rf "$folder"
    any_is_alive "$$" && signal_processes HUP "$$" '' || return 0
    sleep 2
    signal_processes KILL "$$" ''
}

# run_guest FOLDER LEASE: TMUX is set during the start-up files, which may otherwise go into the user's own tmux.
run_guest() {
    folder=$(shell_folder "$id" "$$")
    { make_own_folder "$folder" && write_login "$folder" "$command" "$wrapper"; } ||
        refuse "cannot write $folder; is /tmp full?"
    (trap '' INT QUIT HUP TSTP && watch_guest "$2") </dev/null >/dev/null 2>&1 &
    has_variable "$command" GPUFIND_RECORD || refuse "the process whose variables were being read has ended; try again"
    (
        enter_folder "$1" || cd "/proc/$command/cwd" || exit
        unset TMUX_PANE
        GPUFIND_GUEST=$$ TMUX=$folder/none exec /bin/sh "$folder/login"
    )
}

# finish SECONDS: gives the job that long to end.
finish() {
    local looks=$(($1 * 5))
    [ ! -L "$record.kill" ] || looks=75
    until has_ended; do
        [ $((looks -= 1)) -ge 0 ] || exit 75
        sleep 0.2
    done
    [ ! -L "$record.time" ] || tell_timed_out >&2
    [ ! -L "$record.kill" ] || exit 143
    exit 0
}

# enter_job ID FOLDER LEASE
enter_job() {
    id=$1 record=$gpufind_records/$1
    wrapper=$(readlink "$record.start") || refuse "this login finds no record of job $id"
    wrapper=${wrapper%% *}
    trap 'exit 75' INT
    await_command
    trap : INT
    for TERM in "$TERM" xterm-256color xterm; do ! tput -T "$TERM" clear >/dev/null 2>&1 || break; done
    export TERM
    if [ -L "$kept/tmux" ]; then
        TMUX='' "$kept/tmux" -u -S "$kept/socket" attach-session
        ! "$kept/tmux" -S "$kept/socket" has-session 2>/dev/null || finish 0
        finish 3
    fi
    if [ -n "$kept" ] && ln -sT "$$" "$kept/plain" 2>/dev/null; then
        echo 'gpufind: this host has no tmux, so this is a plain shell, and the job ends with its terminal' >&2
        run_guest "$2" "$3"
        kill -s USR1 "$command" 2>/dev/null
        finish 3
    fi
    echo "gpufind: a second shell in job $id; exit leaves the job running" >&2
    run_guest "$2" "$3"
    finish 0
}
