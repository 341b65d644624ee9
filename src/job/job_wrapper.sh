# shellcheck shell=sh disable=SC2154
# Runs a job and keeps its lease. Given: the function run_command, $lease (may be empty), and
# either $greeting for a job with its user attached ("-" to say nothing), or
# $job_id and $log for one without.

parent_now() {
    read -r line <"/proc/$$/stat" || return
    # shellcheck disable=SC2086
    set -- ${line##*) }
    echo "$2"
}

# An attached job ends with its connection.
keep() {
    trap '' INT QUIT TERM HUP
    ticks=0
    while sleep 1 && kill -0 "$$"; do
        if [ -n "$greeting" ] && [ "$(parent_now)" != "$PPID" ]; then
            signal_job HUP "$$"
            signal_job TERM "$$"
        fi
        ticks=$((ticks + 1))
        [ -z "$lease" ] || [ $((ticks % (lease_seconds / 4))) != 0 ] || locked renew_lease "$lease"
    done
}

give_up() {
    [ -z "$lease" ] || locked drop_claims "$lease"
    echo "gpufind: $1" >&2
    exit 125
}

# PIPE too: the client may be gone by the time that the job is announced to it.
trap : INT QUIT TERM HUP PIPE
cd -- "$folder" 2>/dev/null || give_up "cannot enter $folder; choose another with --chdir"
[ -z "$lease" ] || locked confirm_claim "$lease" || give_up "the GPUs were not taken up in time; try again"
if [ -n "$job_id" ]; then
    { mkdir -p "${log%/*}" && true >>"$log"; } 2>/dev/null || give_up "cannot write $folder/$log; choose another folder with --chdir"
    mkdir -p "$records" || give_up "cannot write $records"
    ln -sT "$$ $boot $(milliseconds)" "$records/$job_id.start" 2>/dev/null || exit 125
    echo "started $$ $PWD/$log"
    exec </dev/null >>"$log" 2>&1
elif [ "$greeting" != - ]; then
    printf '\n%s %s %s\n' "$greeting" "$$" "$boot"
fi

keep </dev/null >/dev/null 2>&1 &
keeper=$!
# The shell's own remarks on a job that a signal ended would pass for the job's.
exec 3>&2 2>/dev/null
(
    exec 2>&3 3>&-
    run_command
)
status=$?
trap '' INT QUIT TERM HUP PIPE # a further signal meant for the job must not cut the tidying short
kill -s KILL "$keeper"
[ -z "$lease" ] || locked drop_claims "$lease"
[ -z "$job_id" ] || ln -sT "$status $(milliseconds)" "$records/$job_id.end"
exit "$status"
