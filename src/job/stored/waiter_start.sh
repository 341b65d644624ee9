# shellcheck shell=dash disable=SC2154,SC2034,SC2086
# How the waiter starts a stored job. It marks the job in the submission's folder open/ first, with the
# file run.ID.KIND.KEY. A job starts once, whatever that says, since its wrapper has to make ID.start.

# find_next_job [here]: sets `job` and `position`, which is empty if no job of the kind waits.
find_next_job() {
    local file first
    for file in "$folder/open/retry.$kind".*; do
        job=${file##*.} position=0
        if [ -L "$gpufind_records/$job.start" ]; then
            is_marked "$job" || rm -f "$file"
        elif [ -e "$file" ] && { [ -z "$1" ] || suits_retry "$file"; }; then
            return 0
        fi
    done
    while first=${queue%% *} && [ -n "$first" ]; do
        job=$submission${first#*:} position=${first%:*}
        [ -L "$gpufind_records/$job.start" ] || return 0
        queue=${queue#* } left=$((left - 1))
    done
    position=''
}

# Hosts that share a home would all lease GPUs for the same job, so one that another has marked is passed.
pass_marked_jobs() {
    local rest="$queue" first
    [ "$position" != 0 ] && [ -z "$single" ] || return 0
    while first=${rest%% *} && [ -n "$first" ]; do
        rest=${rest#* } first=$submission${first#*:}
        [ -L "$gpufind_records/$first.start" ] || is_being_started "$first" || { job=$first && return; }
    done
}

# unmark MARKER [FILE]
unmark() {
    local marker="$1" slot
    shift
    for slot in "$folder"/open/slot.*; do
        # shellcheck disable=SC3013
        [ ! "$slot" -ef "$marker" ] || set -- "$@" "$slot"
    done
    rm -f "$@" "$marker"
}

# quote TEXT: sets `quoted`.
quote() {
    local rest="$1"
    quoted=''
    while [ "${rest#*\'}" != "$rest" ]; do
        quoted="$quoted${rest%%\'*}'\\''" rest=${rest#*\'}
    done
    quoted="'$quoted$rest'"
}

# assign NAME VALUE: adds to the caller's `script`.
assign() {
    local quoted
    quote "$2"
    script="$script$1=$quoted$newline"
}

# launch_job INDICES UUIDS: prints what the wrapper says before it turns to its log.
launch_job() {
    local script='' first="${job%r*}" number=0
    [ -n "$single" ] || number=${first#*j}
    assign gpufind_id "$job"
    assign gpufind_stored "$folder"
    assign gpufind_place_key "$key"
    assign gpufind_place_claims "$claims"
    assign gpufind_place_lease "$lease"
    assign gpufind_place_host "$host_json"
    assign gpufind_place_indices "$1"
    assign gpufind_place_uuids "$2"
    assign gpufind_place_text "$host_name $gpufind_labels"
    GPUFIND_WRAPPER=$job setsid sh -s 2>&1 <<END &
{
${script}export_devices() {
$gpufind_exports
}
. "\$gpufind_stored/wrapper.$wrapper"
set -- $first
. "\$gpufind_stored/jobs.$((number / 64))"
}
END
}

# log_refusal TEXT: says in a single job's log why it goes on waiting, as when its folder is gone.
log_refusal() {
    local logs="${gpufind_records%/*}/logs" refusal
    load "$submission" refusal
    case $single:$1 in yes:gpufind:*) ;; *) return 0 ;; esac
    [ "$1" != "$refusal" ] && make_private "$logs" || return 0
    refusal=$1
    printf 'gpufind: %s will try again:%s\n' "$host_name" "${1#*:}" >>"$logs/$job.log" && save "$submission" refusal
}

# Write, list and check, as a client does; the wrapper confirms the lease. Hosts that share claim-dir may
# race for one job, so the lease is named after its waiter too. Fails with 1 if another came first, and
# with 2 if this host cannot start the job.
lease_and_launch() {
    local json="$lease_fields" lease="$job-$key-$waiter_pid.claim" leased="$take" array indices uuids answer
    name_gpus $take
    make_array $take
    uuids=$array
    IFS=,
    make_array $gpufind_labels
    unset IFS
    indices=$array
    set_member uuids "$uuids"
    set_member indices "$indices"
    listed='' masked="$masked $take"
    make_claim_dir "$claims" && read_clock && hold_claim "$claims" "$now" "$lease" 0 60 "$json" || return 2
    judge_line "$lease" "$leased"
    listed=''
    if [ -z "$unopposed" ]; then
        remove_claim "$claims" "$lease"
        sleep "0.$((waiter_pid * 7 % 10))5" # the other side may have withdrawn as well
        return 1
    fi
    remove_own_expired "$claims" "$now" "$json" "$listing"
    answer=$(launch_job "$indices" "$uuids")
    case $newline$answer in
    *"${newline}started "*) return 0 ;;
    esac
    remove_claim "$claims" "$lease"
    [ ! -L "$gpufind_records/$job.start" ] || return 1
    log_refusal "${answer##*"$newline"}"
    note_refusal "${answer##*"$newline"}"
    return 2
}

# The request goes to the back of the line, and the submission's first kind counts who has passed it.
note_start() {
    local first="${order#*:}"
    arrival=$((now * 1000 + 999)) overtaken=0
    stop_keeping
    [ "$quick_failures" -lt 3 ] || on_trial=yes next_trial=$((uptime + 60 + trial_pause))
    first=saved_${submission}k${first%% *}_overtaken
    [ "$rank" = 1 ] || eval "$first=\$(($first + 1))"
}

# A host that cannot start the job, as with a full home, leaves the line for a while.
start_job() {
    pass_marked_jobs
    local marker="$folder/open/run.$job.$kind.$key" status=2
    if echo "$uptime ${take%% *}" >"$marker"; then
        status=1
        ! take_slots "$marker" || { lease_and_launch; status=$?; }
    fi
    read_uptime
    if [ "$status" = 2 ]; then
        not_before=$((uptime + 15))
        echo "$key $uptime" >"$folder/rescan"
        unmark "$marker"
        return
    fi
    last_start=$uptime next_round=$((uptime + 1)) tickets="$tickets $entry"
    save "$entry" claims
    [ ! -L "$gpufind_records/$job.start" ] || has_started=yes
    if [ -z "$single" ] && has_no_record "$job"; then
        next_check=0 # its wrapper may have died, which reap_jobs finds out
    elif [ "$status" != 0 ] || [ -n "$single" ]; then
        unmark "$marker"
    fi
    [ "$status" = 0 ] || return 0
    [ -z "$single" ] || [ "$retries" != 0 ] || remove_submission "$folder"
    note_start
}

# tell EVENT MESSAGE LOG: through the user's --notify, which any of the wrappers defines. That is read
# before this returns, since the caller may remove it next.
tell() {
    (
        set -- "$1" "$2" "$3" "$folder"/wrapper.*
        # shellcheck disable=SC1090
        . "$4"
        gpufind_log=$3 gpufind_id=$submission
        # shellcheck disable=SC2317
        export_devices() { true; }
        notify "$1" "$2" &
    )
}
