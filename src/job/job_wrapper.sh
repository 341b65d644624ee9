# shellcheck shell=dash
# The wrapper runs a job and keeps its lease. The client supplies the function start_command, and
# the executor supplies prepare_job. No function that is still running when the job starts has a
# variable: one that shared a name with the host's environment would change what the job sees.

parent_now() {
    local line
    read -r line <"/proc/$$/stat" || return
    # shellcheck disable=SC2086
    set -- ${line##*) }
    echo "$2"
}

# keep_job CLAIM_DIR LEASE SECONDS ATTACHED: renews the lease for as long as the wrapper lives, and
# ends an attached job when its connection is gone.
keep_job() {
    local ticks=0
    trap '' INT QUIT TERM HUP
    while sleep 1 && kill -0 "$$"; do
        if [ -n "$4" ] && [ "$(parent_now)" != "$PPID" ]; then
            signal_session HUP "$$"
            signal_session TERM "$$"
        fi
        ticks=$((ticks + 1))
        [ -z "$2" ] || [ $((ticks % ($3 / 4))) != 0 ] || with_lock "$1" update_claim renew "$2" "$2" "$3"
    done
}

# give_up CLAIM_DIR LEASE MESSAGE
give_up() {
    [ -z "$2" ] || with_lock "$1" drop_claim "$2"
    echo "gpufind: $3" >&2
    exit 125
}

# begin_job CLAIM_DIR LEASE FOLDER
begin_job() {
    # PIPE too: the client may be gone by the time that the job is announced to it.
    trap : INT QUIT TERM HUP PIPE
    prepare_job
    enter_folder "$3" || give_up "$1" "$2" "cannot enter $3; choose another with --chdir"
    [ -z "$2" ] || with_lock "$1" update_claim confirm "$2" "$2" ||
        give_up "$1" "$2" "the GPUs were not taken up in time; try again"
}

# supervise CLAIM_DIR LEASE SECONDS ATTACHED: runs the job, drops its lease, and returns its status.
supervise() {
    keep_job "$@" </dev/null >/dev/null 2>&1 &
    set -- "$1" "$2" "$!"
    # The shell's own remarks on a job that a signal ended would pass for the job's output.
    exec 3>&2 2>/dev/null
    (
        exec 2>&3 3>&-
        start_command
    )
    set -- "$@" "$?"
    trap '' INT QUIT TERM HUP PIPE # a further signal meant for the job must not cut the tidying short
    kill -s KILL "$3"
    [ -z "$2" ] || with_lock "$1" drop_claim "$2"
    return "$4"
}

# greet RECORDS BOOT GREETING
greet() {
    printf '\n%s %s:%s\n' "$3" "$$" "$2"
}

# record_start RECORDS BOOT CLAIM_DIR LEASE ID
record_start() {
    mkdir -p "$1" || give_up "$3" "$4" "cannot write $1"
    ln -sT "$$ $2 $(milliseconds)" "$1/$5.start" 2>/dev/null || exit 125
}

# record_end RECORDS BOOT ID STATUS
record_end() {
    ln -sT "$4 $(milliseconds)" "$1/$3.end"
    exit "$4"
}

# run_attached CLAIM_DIR LEASE SECONDS FOLDER GREETING: LEASE and GREETING may be empty.
run_attached() {
    begin_job "$1" "$2" "$4"
    [ -z "$5" ] || with_records greet "$5"
    supervise "$1" "$2" "$3" attached
}

# run_detached CLAIM_DIR LEASE SECONDS FOLDER ID LOG: LEASE may be empty.
run_detached() {
    begin_job "$1" "$2" "$4"
    { mkdir -p "${6%/*}" && true >>"$6"; } 2>/dev/null ||
        give_up "$1" "$2" "cannot write $PWD/$6; choose another folder with --chdir"
    with_records record_start "$1" "$2" "$5"
    echo "started $$ $PWD/$6"
    exec </dev/null >>"$6" 2>&1
    supervise "$1" "$2" "$3" ''
    with_records record_end "$5" "$?"
}
