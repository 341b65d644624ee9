# shellcheck shell=dash disable=SC2154,SC2034,SC2086
# The waiter: one process for each user and host, which starts that user's stored jobs in their turn, and
# ends with the last. It is the only reader of its variables, and the jobs inherit none of them.
#
# A submission's files set these. Its plan: generation, limit, retries, single, after, title, other_homes,
# kinds, and for each kind queue_K and left_K. Its file for this host: claims, rule, devices, host_name,
# host_json, submitted, expires, delay, keep_seconds, short_seconds, max_claim_seconds, and use_kind.

submission_state='seen limit retries single after title other_homes kinds not_before next_check
    quick_failures last_failure trial_pause next_trial on_trial closing_since failures'

section() {
    true
}

# save NAME VARIABLE..., and load: the shell has no records.
save() {
    local name="$1" variable
    shift
    for variable; do eval "saved_${name}_$variable=\$$variable"; done
}

load() {
    local name="$1" variable
    shift
    for variable; do eval "$variable=\$saved_${name}_$variable"; done
}

# A wrapper that cannot write its log removes ID.start again. The file "rescan" then tells the hosts that
# have passed the job.
load_plan() {
    local generation rescan='' kind
    read -r generation <"$folder/plan" || return
    [ ! -f "$folder/rescan" ] || read -r rescan <"$folder/rescan"
    [ "$generation $rescan" != "$seen" ] || return 0
    [ -n "$seen" ] || not_before=$((uptime + delay)) quick_failures=0 last_failure=0 trial_pause=10 next_trial=0
    # shellcheck disable=SC1091
    command . "$folder/plan" || return
    seen="$generation $rescan" next_check=0
    for kind in $kinds; do
        eval "saved_${submission}k${kind}_queue=\$queue_$kind saved_${submission}k${kind}_left=\$left_$kind"
    done
}

# Sets `order` to POSITION:KIND for each kind that has a job waiting, sorted by that job's position.
order_kinds() {
    local kind job position queue left other sorted
    order=''
    for kind in $kinds; do
        load "${submission}k$kind" queue left
        find_next_job
        save "${submission}k$kind" queue left
        [ -n "$position" ] || continue
        sorted=''
        for other in $order; do
            if [ -n "$position" ] && [ "${other%:*}" -gt "$position" ]; then
                sorted="$sorted $position:$kind" position=''
            fi
            sorted="$sorted $other"
        done
        order="$sorted${position:+ $position:$kind}"
    done
}

# A full home has no room for "rescan", so the whole plan is gone through again before it is removed.
confirm_all_started() {
    set -- "$folder"/open/*
    [ ! -e "$1" ] || return 0
    seen=outdated
    load_plan && order_kinds
}

serve_submission() {
    local order entry rank=0 running='' is_check_due=''
    [ -n "$single" ] || reap_jobs
    [ -z "$single" ] || check_single || return 0
    order_kinds
    [ -n "$order" ] || [ -z "$single" ] || [ "$retries" = 0 ] || { follow_try; return; }
    [ -n "$order" ] || confirm_all_started || { has_work=yes && return; }
    if [ -z "$order" ]; then
        finish_submission && return
        # Another host's job may yet fail, and need a host for its retry.
        [ -z "$running" ] && [ "$retries" = 0 ] || has_work=yes
        return 0
    fi
    has_work=yes
    [ -z "$after" ] && [ "$uptime" -ge "$not_before" ] || return 0
    for entry in $order; do
        serve_kind "${entry#*:}" $((rank += 1)) || break
    done
}

is_closing() {
    [ -e "$folder/closed" ] || { [ -d "$folder" ] && [ ! -d "$folder/open" ]; }
}

# Whoever began to remove the submission may have died, and its files hold the values of -e.
finish_closing() {
    has_work=yes closing_since=${closing_since:-$uptime}
    [ $((uptime - closing_since)) -lt 30 ] || remove_submission "$folder"
}

# A plan that cannot be read just now still counts as work.
serve_folder() {
    closing_since=''
    [ -f "$folder/plan" ] || return 0
    # shellcheck disable=SC1090
    { command . "$folder/host.$key" && load_plan; } || { has_work=yes && return; }
    case $claim_dirs in
    *"$newline$claims$newline"*) ;;
    *) claim_dirs=$claim_dirs$claims$newline ;;
    esac
    serve_submission
}

# One round. Sets has_work, and has_started if a job was started.
serve_all() {
    local file folder submission listed='' shapes='' tickets_before="$tickets"
    has_work='' has_started='' tickets='' watched='' next_round=$((uptime + 3))
    for file in "$gpufind_store"/*/"host.$key"; do
        folder=${file%/*} submission=${folder##*.}
        [ -e "$file" ] || continue
        load "$submission" $submission_state
        if is_closing; then finish_closing; else serve_folder; fi
        save "$submission" $submission_state
    done
    drop_tickets_but "$tickets" $tickets_before
    count_followers
    [ -n "$has_work" ] || ! is_store_unreadable || has_work=yes
}

# Sets `signs` to what changes when a round is worth making. It costs no process.
read_signs() {
    local dir id
    set -- "$gpufind_store"/*/plan
    local IFS="$newline"
    for dir in $claim_dirs; do set -- "$@" "$dir"/*.claim; done
    IFS=' '
    for id in $watched; do
        [ ! -L "$gpufind_records/$id.start" ] || set -- "$@" "$id.start" # it goes when a try fails
        [ ! -L "$gpufind_records/$id.end" ] || set -- "$@" "$id"
    done
    signs="$*"
}

# Just after a start it looks often, since short jobs would otherwise leave their GPUs idle. It looks
# seldom while there is no job or claim whose end would show.
await_change() {
    local before="$1" pause=0.5
    case $listing in *'"uuids":["'*) ;; *) [ -n "$watched" ] || pause=1 ;; esac
    while read_signs && read_uptime && [ "$signs" = "$before" ] && [ "$uptime" -lt "$next_round" ]; do
        if [ $((uptime - last_start)) -le 2 ]; then sleep 0.05; else sleep $pause; fi
    done
}

# hold_lock: fails if another waiter has it. Each round checks, since two may replace a dead one's lock at
# once, and the store may be cleared. A waiter at work goes on without it while the home is full.
hold_lock() {
    [ "$(readlink "$lock")" != "$waiter_pid" ] || return 0
    ! ln -sT "$waiter_pid" "$lock" || return 0
    ! waiter_is_alive "$key" || return
    rm -f "$lock"
    ln -sT "$waiter_pid" "$lock" || [ ! -L "$lock" ]
}

leave() {
    drop_tickets_but '' $tickets
    rm -f "$gpufind_store/$key".*
    remove_empty_store
}

# A client stores first and then looks for the lock, so the waiter unlocks first and then looks for jobs.
run_waiter() {
    local before newline='
'
    local claim_dirs="$newline" uptime=0 last_start=0 tickets='' watched='' published='' booted='' calm_at=0
    gpufind_scratch=$gpufind_store/$key.reader
    trap 'leave; exit' TERM
    trap : HUP INT PIPE
    read_clocks
    while hold_lock && read_uptime && read_signs; do
        before=$signs
        serve_all
        if [ -z "$has_work" ]; then
            rm -f "$lock"
            serve_all
            [ -n "$has_work" ] || break
        elif [ -z "$has_started" ]; then
            await_change "$before"
        fi
    done
    [ -L "$lock" ] || leave
}

# has_devices FILE: whether this is the machine that a submission's file for a host was made for.
has_devices() {
    # shellcheck disable=SC1090
    . "$1" && can_judge_gpus
}

# become_waiter [FILE]: only if the machine has the GPUs of that file. Whoever has started the script
# waits until its output is closed.
become_waiter() {
    local waiter_pid rest lock="$gpufind_store/$key.$gpufind_boot.pid"
    if [ -n "$1" ]; then
        exec >/dev/null
        (has_devices "$1") || return
    fi
    read -r waiter_pid rest </proc/self/stat
    printf gpufind-waiter >"/proc/$waiter_pid/comm"
    hold_lock && [ -L "$lock" ] || return
    exec >/dev/null
    keep_ticket
    run_waiter
}

# start_waiters_for ADDRESS [in-doubt]: for each host of this name whose address matches, unless it is in `keys`.
start_waiters_for() {
    local file key identity rest
    for file in "$gpufind_store"/*/host.*; do
        key=${file##*.}
        case $keys in *" $key"*) continue ;; esac
        read -r rest identity <"$file" || continue
        # shellcheck disable=SC2254
        case $identity in "$gpufind_machine"/$1) ;; *) continue ;; esac
        keys="$keys $key"
        waiter_is_alive "$key" || { (become_waiter "${2:+$file}") & }
    done
}

# Machines may share a name, and one may be reached at several addresses. In doubt the GPUs tell.
start_own_waiters() {
    local keys='' address="${SSH_CONNECTION#* * }"
    exec 2>/dev/null
    find_store
    cd / || return
    start_waiters_for "${address%% *}"
    start_waiters_for '*' in-doubt
}
