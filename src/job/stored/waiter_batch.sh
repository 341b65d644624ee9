# shellcheck shell=dash disable=SC2154,SC2034,SC2086
# How the waiter follows a batch's jobs: the limit, retries, hosts that fail, and the end. Beside a job's
# mark, which stays while it runs, the folder open/ has
#   slot.N          a link to that mark, for each GPU that counts against the limit
#   retry.KIND.ID   for each retry that waits, with the keys of the hosts where its line has failed

# suits_retry FILE: it goes to a host where it has not failed, if that has only the batch's jobs in the way.
suits_retry() {
    local failed_on marker
    read -r failed_on <"$1"
    case "$failed_on " in *" $key "* | "$key "*) ;; *) return 0 ;; esac
    has_other_hosts || [ -n "$other_homes" ] || return 0
    for marker in "$folder"/open/run.*; do
        case " $failed_on " in *" ${marker##*.} "*) ;; *) [ ! -e "$marker" ] || return ;; esac
    done
    [ $((uptime - last_failure)) -gt 5 ]
}

is_marked() {
    set -- "$folder/open/run.$1".*
    [ -e "$1" ]
}

# is_being_started ID: under a limit, only once it has a slot, or a later job could take the last one first.
is_being_started() {
    local marker slot
    for marker in "$folder/open/run.$1".*; do
        [ -e "$marker" ] || continue
        [ "$limit" != 0 ] || return 0
        # shellcheck disable=SC3013
        for slot in "$folder"/open/slot.*; do [ ! "$slot" -ef "$marker" ] || return 0; done
    done
    false
}

has_slots() {
    [ "$limit" != 0 ] || return 0
    set -- "$folder"/open/slot.*
    [ -L "$1" ] || shift
    [ $(($# + gpus)) -le "$limit" ]
}

# find_line ID: sets `line`, `line_folder`, `line_log` and `line_json`, through the call that the jobs' file makes.
find_line() {
    local number="${1#*j}"
    line_log=''
    set -- "${1%r*}"
    # shellcheck disable=SC1090
    command . "$folder/jobs.$((${number%r*} / 64))"
    line=${line_log##*-line} line=${line%%-*}
}

run_stored() {
    line_folder=$1 line_log=$4 line_json=$5
}

# take_slots MARKER: a client that lowers the limit or closes the submission counts the marks after it has
# changed the plan, so the plan is looked at once more.
take_slots() {
    local slot=0 count=0 generation json="$lease_fields" line line_log
    [ -n "$single" ] || { find_line "$job" && set_member note "\"batch, line $line\"" && lease_fields=$json; }
    [ ! -e "$folder/refusal.$key" ] || rm -f "$folder/refusal.$key"
    while [ "$count" -lt "$gpus" ] && [ $((slot += 1)) -le "$limit" ]; do
        [ -L "$folder/open/slot.$slot" ] || ! ln -sT "${1##*/}" "$folder/open/slot.$slot" || count=$((count + 1))
    done
    [ "$limit" = 0 ] || [ "$count" = "$gpus" ] || return
    read -r generation <"$folder/plan" && [ "${seen%% *}" = "$generation" ]
}

# note_refusal TEXT: for --status, until the next try.
note_refusal() {
    case $single:$1 in
    :gpufind:*) printf '%s will try again:%s\n' "$host_name" "${1#*:}" >"$folder/refusal.$key" ;;
    esac
}

# A host on which jobs fail at once is always free. It gets only a trial now and then, unless all are so.
is_trusted() {
    local file
    [ "$quick_failures" -ge 3 ] && [ "$uptime" -lt "$next_trial" ] || return 0
    [ -z "$other_homes" ] || return
    for file in "$folder"/host.*; do
        [ -e "$folder/suspect.${file##*.}" ] || return
    done
}

clear_host() {
    [ "$quick_failures" -lt 3 ] || rm -f "$folder/suspect.$key"
    quick_failures=0 trial_pause=10 on_trial=''
}

# note_failure SECONDS
note_failure() {
    last_failure=$uptime
    [ "$1" -ge 0 ] && [ "$1" -lt 60 ] && [ $((quick_failures += 1)) -ge 3 ] || return 0
    true >"$folder/suspect.$key"
    [ -z "$on_trial" ] || [ "$trial_pause" -gt 2000 ] || trial_pause=$((trial_pause * 4))
    on_trial='' next_trial=$((uptime + trial_pause))
}

# tally [REASON]: counts the job for the notice at the end, which names the first line that has failed.
tally() {
    local succeeded=0 failed=0 first='' failure='' line line_log
    [ ! -s "$folder/tally.$key" ] || read -r succeeded failed first failure <"$folder/tally.$key"
    if [ -z "$1" ]; then
        succeeded=$((succeeded + 1))
    elif failed=$((failed + 1)) && find_line "$job" && [ "$line" -le "${first:-$line}" ]; then
        first=$line failure="$record $host_name ($1)"
    fi
    echo "$succeeded $failed $first $failure" >"$folder/tally.$key"
}

# queue_retry REASON: fails if the retry is due, but cannot be written yet.
queue_retry() {
    local try=0 failed_on=''
    case $job in
    *r*) try=${job#*r} && read -r failed_on <"$folder/open/retry.$kind.$job" ;;
    esac
    if [ "$try" -lt "$retries" ]; then
        echo "$failed_on $key" >"$folder/open/retry.$kind.${job%r*}r$((try + 1))"
    else
        tally "$1" || true
    fi
}

# A job whose result is unknown is not tried again, since its work may be done.
settle_job() {
    case $1 in
    *' running'* | *' queued'* | *' unknown'*) return 1 ;;
    *' killed time'*) tally 'stopped by its time limit' ;;
    *' killed'*) tally 'someone stopped it' ;;
    *' ended '*' 0') tally; clear_host ;;
    *' ended '*) queue_retry "exit status ${1##* }" || return; note_failure $((uptime - began)) ;;
    *' restarted') queue_retry 'its host restarted' || return ;;
    *) tally 'its wrapper was killed, so only its log can tell the result' ;;
    esac
    true
}

# started_here UUID: a waiter that died while it was starting a job may have lost that to another host.
started_here() {
    local json
    [ -L "$gpufind_records/$record.start" ] && read -r json <"$gpufind_records/$record.job" || return
    case $json in *"\"$1\""*) ;; *) false ;; esac
}

# has_no_record ID: whether a wrapper has made ID.start, and nothing else so far.
has_no_record() {
    [ -L "$gpufind_records/$1.start" ] && [ ! -s "$gpufind_records/$1.job" ]
}

# is_unrecorded ID: whether its wrapper has died here at that point. Another host's job has that host's mark.
is_unrecorded() {
    has_no_record "$1" && has_started "$1" || return
    set -- "$1" "$folder/open/run.$1".*
    [ $# = 2 ] && [ -z "$(with_variable GPUFIND_WRAPPER "$1")" ] && true <"$gpufind_records" && has_no_record "$1"
}

# record_failed_start UUID: as a try that has failed. The command has not run, so it may be retried.
record_failed_start() (
    find_line "$job" && read_time || exit
    case $job in *r*) line_log=${line_log%.log}r${job#*r}.log ;; esac
    json=$line_json gpufind_id=$job gpufind_log='' gpufind_umask=$(umask)
    enter_folder "$line_folder" && gpufind_log=$PWD/$line_log && open_log 'not started' "$host_name" &&
        echo 'gpufind: its wrapper died before the command began' >>"$gpufind_log"
    set_member host "$host_json"
    set_member lease "\"$job-$key.claim\""
    set_member uuids "[\"$1\"]"
    umask 077
    ln -sT "125 $gpufind_ms" "$gpufind_records/$job.end"
    write_description "$job" process "$json" "$gpufind_log"
)

# A mark that a client made for a job of an earlier run has that job's id after the time and the UUID.
reap_jobs() {
    local marker job kind began uuid record
    for marker in "$folder"/open/run.*."$key"; do
        [ -e "$marker" ] || continue
        job=${marker##*/run.} kind=${job#*.} began='' uuid='' record=''
        job=${job%%.*} kind=${kind%.*}
        read -r began uuid record <"$marker"
        record=${record:-$job}
        if [ -L "$gpufind_records/$record.end" ] || [ "$uptime" -ge "$next_check" ]; then
            if is_unrecorded "$record" && ! record_failed_start "$uuid"; then
                true # the home is full, so the mark stays
            elif started_here "$uuid"; then
                settle_job "$(show_job '' "$record" '' '')" && unmark "$marker" "$folder/open/retry.$kind.$job" && continue
            elif [ -z "$(with_variable GPUFIND_WRAPPER "$record")" ]; then
                unmark "$marker"
                continue
            fi
        fi
        [ "${began:-0}" -lt "$last_failure" ] || [ $((uptime - ${began:-0})) -lt 60 ] || clear_host
        running=yes watched="$watched $record"
    done
    [ "$uptime" -lt "$next_check" ] || next_check=$((uptime + 30))
}

# Sets `took`, roughly as a client writes a time.
name_duration() {
    took=$(($1 / 86400))d$(($1 / 3600 % 24))h
    [ "$1" -ge 86400 ] || took=$(($1 / 3600))h$(($1 / 600 % 6))$(($1 / 60 % 10))m
    [ "$1" -ge 3600 ] || took=$(($1 / 60))m
    [ "$1" -ge 60 ] || took=${1}s
}

# The message is that of batch/notice.c. The wrapper is read at once, since the folder is about to go.
announce_batch() (
    # shellcheck disable=SC1091
    . "$folder/plan" && set -- $counted
    first='' counts='' news='' gpufind_log=${gpufind_records%/*}/notify.log
    for file in "$folder"/tally.*; do
        read -r succeeded failed line record place <"$file" || continue
        set -- $(($1 + succeeded)) $(($2 + failed)) "$3"
        [ -z "$line" ] || [ "$line" -gt "${first:-$line}" ] ||
            first=$line news="; line $line failed on $place" gpufind_log=$(tail -n +3 "$gpufind_records/$record.job")
    done
    for state in succeeded failed skipped; do
        [ "$1" = 0 ] || counts="$counts${counts:+, }$1 $state"
        shift
    done
    read_clock && name_duration $((now - submitted / 1000))
    for kind in $kinds; do use_kind "$kind"; done
    # shellcheck disable=SC1090
    . "$folder/wrapper.$wrapper"
    # shellcheck disable=SC2317
    export_devices() { true; }
    gpufind_id=$submission
    enter_folder "$work_folder"
    notify finished "batch $title finished after $took: ${counts:-no lines}$news
$([ -z "$news" ] || last_lines "$gpufind_log")" &
)

# Only one host can remove open/, and only once no job runs or waits for a retry.
finish_submission() {
    local generation=''
    set -- "$folder"/open/*
    [ -e "$1" ] || [ -L "$1" ] || { rmdir "$folder/open" || return; }
    [ ! -d "$folder/open" ] || return
    # The client may have added jobs just now.
    if read -r generation <"$folder/plan" && [ "${seen#"$generation "}" = "$seen" ]; then
        mkdir "$folder/open"
        has_work=yes
        return 0
    fi
    [ -n "$single" ] || [ -n "$other_homes" ] || [ -z "$generation" ] || announce_batch
    remove_submission "$folder"
}
