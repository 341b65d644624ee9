# shellcheck shell=dash disable=SC2154,SC2034
# The wrapper runs a job, and keeps its lease, its record and its log. The client supplies the
# functions set_variables and start_command, and gpufind_on_end, gpufind_notify, gpufind_program,
# gpufind_has_peers, gpufind_time_limit, gpufind_commit and gpufind_uncommitted; job_events.sh lists more,
# and executor.h what the executor supplies.
# Both ways to run take the same arguments:
#   CLAIM_DIR LEASE SECONDS FOLDER ID LOG_OR_GREETING KIND JSON COMMAND PLACE
# LEASE is empty under a scheduler, and JSON if the description was written at submission.

begin_job() {
    gpufind_claims=$1 gpufind_lease=$2 gpufind_lease_seconds=$3 gpufind_id=$5 gpufind_kind=$7 gpufind_json=$8
    gpufind_record=$gpufind_records/$5 gpufind_failure=$gpufind_records/${5%n*}.failed
    gpufind_keeper='' gpufind_copiers='' gpufind_ticket='' gpufind_signalled='' gpufind_timed_out=''
    gpufind_place=${10} gpufind_notifier='' gpufind_last_lines='' gpufind_status=''
    gpufind_umask=$(umask) # the job's; the wrapper's own files are private
    export GPUFIND_WRAPPER="$5" # a scheduler has not set it
    read -r gpufind_uptime _ 2>/dev/null </proc/uptime
    # PIPE too: the client may be gone by the time that the job is announced to it.
    trap : INT QUIT TERM HUP PIPE
    ! runs_under_scheduler || trap 'gpufind_signalled=yes' TERM # the scheduler's KILL will follow
    printf 'job-%s' "$5" 2>/dev/null >"/proc/$$/comm" # tells the wrapper from a later process with its id
    prepare_job
    enter_folder "$4" || give_up "gpufind: cannot enter $4; choose another with --chdir"
}

# One call of date gives the job its start, and take_lease its `now`.
read_start() {
    read_time
    gpufind_start="$$ $gpufind_boot $gpufind_ms"
    [ -z "$gpufind_lease" ] || { now=$((gpufind_ms / 1000)) && [ "$now" != 0 ]; }
}

drop_lease() {
    [ -z "$gpufind_keeper" ] || kill -s KILL "$gpufind_keeper"
    [ -z "$gpufind_lease" ] || end_lease "$gpufind_claims" "$gpufind_lease"
    gpufind_keeper='' gpufind_lease=''
}

# give_up MESSAGE
give_up() {
    drop_lease
    printf '%s\n' "$1" >&2
    exit 125
}

# hold_lease MESSAGE: sets the job's start. Gives up with the message if the lease has lapsed.
hold_lease() {
    if [ -z "$gpufind_lease" ]; then read_start; else take_lease "$gpufind_claims" "$gpufind_lease" read_start; fi
    case $? in
    0) ;;
    1)
        # A launch may arrive twice, and the job be over by the second time. Its record then tells the client.
        [ ! -L "$gpufind_record.start" ] || exit 125
        give_up "$1"
        ;;
    *) give_up "gpufind: cannot write the job's lease; is $gpufind_claims full?" ;;
    esac
}

# The link comes first. It can be made only once, and so keeps a job from starting twice.
# Fails with 1 if the link cannot be made, and with 2 if the description cannot.
write_record() {
    make_private "$gpufind_records" && ln -sT "$gpufind_start" "$gpufind_record.start" || return 1
    [ -z "$gpufind_json" ] || write_description "$gpufind_id" "$gpufind_kind" "$gpufind_json" "$gpufind_log" || return 2
} 2>/dev/null

restore_record() {
    [ -L "$gpufind_record.start" ] || write_record
}

# write_heading COMMAND PLACE
write_heading() {
    printf 'gpufind: job %s: %s\ngpufind: started at %s on %s (%s) in %s\n' \
        "$gpufind_id" "$1" "$gpufind_date" "$2" "$gpufind_machine" "$PWD" >>"$gpufind_log" || return
    [ -z "$gpufind_commit" ] ||
        echo "gpufind: commit $gpufind_commit${gpufind_uncommitted:+ with uncommitted changes}" >>"$gpufind_log"
}

# watch_job CHECK: restores a record that was removed. Stops the job once its time is up, the command
# CHECK fails, or a shared home shows that another of its ranks has. Ten seconds after any TERM it sends KILL.
watch_job() {
    local seconds=0 timed_out=''
    cd / || return # its last sleep outlives the job, whose folder would then seem to be in use
    ! runs_under_scheduler || trap 'gpufind_signalled=yes' TERM
    while { sleep 1 4>&- || [ -n "$gpufind_signalled" ]; } && kill -0 "$$"; do
        [ -z "$gpufind_signalled" ] || (note_scheduler_limit >>"$gpufind_log")
        gpufind_signalled=''
        restore_record
        if [ -L "$gpufind_record.kill" ] || [ -n "$timed_out" ]; then
            runs_under_scheduler || [ $((seconds += 1)) -le 10 ] || signal_processes KILL "$gpufind_id" "$$"
        elif time_is_up; then
            timed_out=yes
            mark_timed_out
            signal_processes TERM "$gpufind_id" "$$"
        elif ! "$1"; then
            mark_killed "$gpufind_id"
            signal_processes HUP "$gpufind_id" "$$"
            signal_processes TERM "$gpufind_id" "$$"
        elif [ -n "$gpufind_has_peers" ] && [ -L "$gpufind_failure" ]; then
            [ -n "$(job_processes "$gpufind_id" "$$")" ] || continue
            echo 'gpufind: another rank has failed, so this one is stopped' >>"$gpufind_log"
            mark_killed "$gpufind_id"
            signal_processes TERM "$gpufind_id" "$$"
        fi
    done
}

# in_background COMMAND...: with exec, since a mere redirection would keep the job's pipes open.
in_background() {
    {
        trap '' INT QUIT TERM HUP PIPE
        exec </dev/null >/dev/null 2>&1 3>&-
        "$@"
    } &
}

# If the wrapper is killed, the lease stays for as long as the job has a process.
keep_own_lease() {
    exec 4>&-
    cd / || return
    umask "$gpufind_umask" # it may have to make claim-dir anew
    set -- "$$"
    while [ $# -gt 0 ]; do
        keep_lease "$gpufind_claims" "$gpufind_lease" "$gpufind_lease_seconds" "$1"
        # shellcheck disable=SC2046
        set -- $(job_processes "$gpufind_id" "$$")
    done
    end_lease "$gpufind_claims" "$gpufind_lease"
    drop_ticket
}

# start_helpers CHECK
start_helpers() {
    in_background watch_job "$1"
    gpufind_watcher=$!
    announce_start
    [ -n "$gpufind_lease" ] || return 0
    in_background keep_own_lease
    gpufind_keeper=$!
}

# run_command: the job's standard error is descriptor 3, because the shell's own remarks on a job that a
# signal ended would pass for the job's output.
run_command() {
    (
        exec 2>&3 3>&- 4>&-
        [ ! -L "$gpufind_record.kill" ] || exit 143
        umask "$gpufind_umask"
        start_command
    )
    gpufind_status=$? gpufind_killed=''
    [ ! -L "$gpufind_record.kill" ] || gpufind_killed=yes
    trap '' INT QUIT TERM HUP PIPE # a further signal meant for the job must not cut the tidying short
    command_runs_here || doubt_success
    # The first rank to fail gives the status of all.
    [ -z "$gpufind_has_peers" ] || [ "$gpufind_status" = 0 ] || ln -sT "$gpufind_status" "$gpufind_failure"
    [ -L "$gpufind_failure" ] && [ "$gpufind_status" != 0 ] || return 0
    gpufind_status=$(readlink "$gpufind_failure")
}

# A command that runs on other machines has its leftovers there.
settle_leftovers() {
    [ -z "$gpufind_killed" ] && command_runs_here || return 0
    # The other ranks have to hear of a failure at once.
    if [ -z "$gpufind_has_peers" ] || [ "$gpufind_status" = 0 ]; then
        ! await_leftovers "$gpufind_watcher" "$gpufind_keeper" "$gpufind_copiers" || return 0
        ! runs_under_scheduler || [ -L "$gpufind_record.kill" ] || return 0
        gpufind_killed=yes
    fi
    [ ! -L "$gpufind_record.kill" ] || return 0
    mark_killed "$gpufind_id"
    signal_processes TERM "$gpufind_id" "$$"
}

# A job that was told to stop keeps its GPUs until its last process has gone, which gets ten seconds.
release_gpus() {
    local round=0
    while [ -L "$gpufind_record.kill" ] && ! runs_under_scheduler && [ $((round += 1)) -le 100 ] &&
        signal_processes "$([ $round -le 40 ] && echo 0 || echo KILL)" "$gpufind_id" "$$"; do
        sleep 0.25
    done
    drop_lease
}

tell_spared() {
    set -- "$(name_multiplexers "$gpufind_id" "$$")"
    [ -z "$1" ] || echo "gpufind: spared $1 and its sessions, which may hold other work" >>"$gpufind_log"
}

record_end() {
    restore_record
    ln -sT "$gpufind_status $gpufind_ms" "$gpufind_record.end" || [ -L "$gpufind_record.end" ]
}

# A stored job would start again if its record went while its batch still waits.
list_submissions() {
    local folder
    for folder in "${gpufind_records%/*}"/waiting-v1/*; do echo "./${folder##*.}"; done
}

# Once a day, removes the records of jobs that ended 30 days ago, and any that are a year old.
prune_records() {
    local today=$((gpufind_ms / 86400000)) last
    read -r last <"$gpufind_records/pruned"
    [ "$last" != "$today" ] && echo "$today" >"$gpufind_records/pruned" || return 0
    (
        exec </dev/null >/dev/null 3>&- 4>&-
        cd "$gpufind_records" || exit
        {
            # In reverse order a record's end goes last, so the record never looks open.
            { find . \( -name '*.end' -o -name '*.lost' \) -mtime +30; echo; find . ! -type d | sort -r; } |
                awk -F . '!NF { listing = 1 } !listing { old[$2] } listing && $2 in old'
            find . ! -type d \( -mtime +366 -o -name '*.sh*' -mtime +1 \)
        } | grep -E '^\./[a-z0-9.-]+$' | grep -vF "$(list_submissions)" | xargs rm -f
    ) &
}

# Fails if the end could not be recorded.
finish_job() {
    [ "$gpufind_retries" = 0 ] || ! retry_job || return 0
    [ ! -L "$gpufind_record.kill" ] || runs_under_scheduler || ! command_runs_here || tell_spared
    keep_last_lines
    # The other ranks have to hear of a failure at once.
    if [ -z "$gpufind_has_peers" ]; then run_on_end; else in_background run_on_end; fi
    kill -s KILL "$gpufind_watcher"
    # A job that had ended by itself does not count as killed.
    [ -n "$gpufind_killed" ] || [ ! -L "$gpufind_record.kill" ] || rm -f "$gpufind_record.kill" "$gpufind_record.time"
    read_time
    printf '\ngpufind: job %s ended at %s with status %s\n' "$gpufind_id" "$gpufind_date" "$gpufind_status" \
        >>"$gpufind_log"
    record_end && prune_records
    set -- $?
    announce_end
    return "$1"
}

# If the home is full, the wrapper shows the status as its process name, and tries again for a day.
await_room() {
    local minutes=0
    printf 'ended %s' "$gpufind_status" >"/proc/$$/comm"
    while [ $((minutes += 1)) -le 1440 ] && sleep $((minutes < 10 ? 1 : 60)); do
        ! record_end || break
    done
}

# check_program NAME: fails as a shell would if it tried to run the program.
check_program() {
    set_variables
    case $1 in
    */*) [ -e "$1" ] || return 127 ;;
    *) command -v -- "$1" >/dev/null && return || return 127 ;;
    esac
    [ -x "$1" ] && [ ! -d "$1" ] || return 126
}

# sshd destroys a forwarded Kerberos ticket when its connection ends, so the job gets a copy. The copy
# lies beside it under a like name, where NFS's rpc.gssd looks. The user's default cache outlives a login.
keep_ticket() {
    set -- "${KRB5CCNAME#FILE:}"
    [ -n "$SSH_CONNECTION" ] && ! runs_under_scheduler && [ -f "$1" ] && [ "$1" != "/tmp/krb5cc_$(id -u)" ] || return 0
    trap drop_ticket EXIT
    gpufind_ticket=$(mktemp "${1%/*}/krb5cc_$(id -u)_gpufindXXXXXX") && cat "$1" >"$gpufind_ticket" &&
        export KRB5CCNAME="FILE:$gpufind_ticket"
} 2>/dev/null

drop_ticket() {
    [ -z "$gpufind_ticket" ] || rm -f "$gpufind_ticket"
}

# open_log COMMAND PLACE: colleagues may share the folder, so only the log is private. A folder's default
# ACL overrides the umask, but not chmod.
open_log() {
    umask "$gpufind_umask"
    [ -d "${gpufind_log%/*}" ] || mkdir -p "${gpufind_log%/*}"
    [ -s "${gpufind_log%/*}/.gitignore" ] || echo '*' >"${gpufind_log%/*}/.gitignore"
    umask 077
    true >>"$gpufind_log" || return
    chmod 600 "$gpufind_log"
    write_heading "$@"
} 2>/dev/null

run_detached() {
    begin_job "$@"
    gpufind_log=$PWD/$6
    [ -z "$gpufind_program" ] || (check_program "$gpufind_program") || give_up "program $?"
    keep_ticket || give_up "gpufind: cannot copy the Kerberos ticket $KRB5CCNAME for the job; is its disk full?"
    hold_lease lapsed
    umask 077
    write_record || {
        [ $? = 1 ] || rm -f "$gpufind_record.start"
        [ ! -L "$gpufind_record.start" ] || exit 125
        give_up "gpufind: cannot write $gpufind_records; is the home full?"
    }
    if ! open_log "$9" "${10}"; then
        rm -f "$gpufind_log" "$gpufind_record.job" "$gpufind_record.start"
        give_up "gpufind: cannot write $gpufind_log; choose another folder with --chdir"
    fi
    announce_job "$gpufind_record"
    printf 'started %s %s\n' "$$" "$gpufind_log"
    exec </dev/null >>"$gpufind_log" 3>&1 2>/dev/null
    start_helpers true
    run_command
    settle_leftovers
    release_gpus
    settle_time_limit
    finish_job || runs_under_scheduler || await_room
    [ -z "$gpufind_notifier" ] || wait "$gpufind_notifier" # it may need the Kerberos ticket
    exit "$gpufind_status"
}
