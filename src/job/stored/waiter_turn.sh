# shellcheck shell=dash disable=SC2154,SC2034,SC2086
# The waiter's place in the line, for one kind of job at a time: it does what claim/waiter.c and
# place/keeping.c do on a client. use_kind sets gpus, seconds, memory, wanted, offered, shape,
# wrapper, lease_fields and ticket_fields.

kind_state='queue left terms written overtaken keeps begun gathered progressed stuck paused
    keeper_seen keeper_since avoided doubt doubt_since'
reading_state='reading read_at masked rereads'

# After a step of the clock or a wiped claim-dir, running jobs have no lease until their wrappers notice.
await_leases() {
    calm_at=$((uptime + 3))
}

# Sets `now` and `uptime`.
read_clocks() {
    local step
    read_clock && read_uptime || return
    step=$((now - uptime - ${booted:-$((now - uptime))}))
    booted=$((now - uptime))
    [ "${step#-}" -le 2 ] || await_leases
}

# Sets `listing` and `now`, unless this round has them for the same claim-dir.
list_claims_once() {
    [ "$listed" != "$claims" ] || return 0
    listed='' listing=''
    read_clocks && show_claims "$claims" "$now" || return
    case $listing in
    '' | "$now "*) listed=$claims ;;
    *) false ;;
    esac
}

# judge_line [LEASE UUIDS]: sets what waiter_line.awk prints. The lease is one that is being checked.
# shellcheck disable=SC2120
judge_line() {
    take='' unopposed=''
    list_claims_once || return
    judged=$(
        LC_ALL=C READING=$reading exec awk -v now="$now" -v devices="$devices" -v wanted="$wanted" \
            -v avoided="$avoided" -v masked="$masked" -v stuck="$stuck" -v paused="$paused" -v memory="$memory" \
            -v own_file="$ticket" -v own_gpus="$gpus" -v own_seconds="$seconds" -v own_arrival="$arrival" \
            -v own_keeps="$keeps" -v own_begun="$begun" -v also_held="$also_held" -v own_lease="${1:--}" \
            -v leased="$2" -v short_seconds="$short_seconds" -v max_claim_seconds="$max_claim_seconds" \
            "$line_program" <<END
$listing
END
    ) && eval "$judged" || return
    # What a job has done with a GPU since the reading is unknown.
    for uuid in $claimed; do
        case "$masked " in *" $uuid "*) ;; *) masked="$masked $uuid" ;; esac
    done
}

# A GPU may show load for a moment after its job's end, so a release is followed by a few more readings.
needs_reading() {
    local age=$((uptime - ${read_at:-0}))
    if [ -z "$read_at" ]; then
        true
    elif [ -n "$take" ]; then
        [ "$age" -gt 1 ]
    elif [ -n "$is_behind" ]; then
        false
    elif [ -n "$released" ]; then
        rereads=3
    elif [ -n "$doubtful" ] && [ "${rereads:-0}" -gt 0 ]; then
        next_round=$((uptime + 1))
        [ "$age" -ge 1 ] && rereads=$((rereads - 1))
    else
        # An idle GPU makes a reading two calls.
        case $reading in *' idle'*) age=$((age / 2)) ;; esac
        [ -n "$unclaimed" ] && [ "$age" -ge 6 ]
    fi
}

look_at_gpus() {
    judge_line || return
    needs_reading || return 0
    masked=$claimed reading=$(list_gpus)
    read_uptime
    read_at=$uptime
    judge_line
    [ -z "$doubtful" ] || [ "${rereads:-0}" = 0 ] || next_round=$((uptime + 1))
}

# Others would leave a GPU to the waiter that they call free and it does not, so it stops asking for that.
# One failed reading does not cost it its turn.
avoid_doubtful() {
    [ "$doubtful" = "$doubt" ] || doubt=$doubtful doubt_since=$uptime
    if [ -z "$doubt" ] || [ $((read_at - doubt_since)) -ge 3 ]; then avoided=$doubt; fi
}

# Sets also_held to the GPUs that I hold on the other hosts of this home, as far as they have a waiter.
count_held_elsewhere() {
    local file count
    also_held=0
    for file in "$gpufind_store"/*.held; do
        [ "$file" != "$gpufind_store/$key.held" ] && read -r count <"$file" && is_seconds "$count" &&
            also_held=$((also_held + count))
    done
}

stop_keeping() {
    keeps='' begun='' gathered=0 keeper_since=$uptime
}

# One host of the home keeps GPUs for a kind at a time. The file names it, and changes while it lives.
# A host that has gathered nothing after a minute gives the others a chance. Keeping does not begin while
# those ahead gather a quarter of the GPUs that would do. Sets `gathers` if any host keeps for the kind.
update_keeping() {
    local file="$folder/keeper.$kind" keeper='' available
    set -- $stuck $avoided
    available=$#
    set -- $wanted
    available=$(($# - available))
    [ -n "$begun" ] || [ $((4 * gathering)) -lt "$offered" ] || may_keep=''
    [ ! -s "$file" ] || read -r keeper <"$file"
    [ "$keeper" = "$keeper_seen" ] || [ -n "$keeps" ] || keeper_since=$uptime
    keeper_seen=$keeper
    if [ -n "$keeps" ] && [ "${keeper% *}" != "$key" ]; then
        stop_keeping
    elif [ -n "$keeps" ]; then
        [ "$due" = 0 ] || begun=yes
        if [ -z "$begun" ] || [ $((due + ending)) -gt "$gathered" ]; then
            gathered=$((due + ending)) progressed=$uptime
        fi
        if [ $((uptime - progressed)) -gt "$keep_seconds" ]; then
            stuck=$lasting paused=$now may_keep=''
        elif [ -z "$begun" ] && [ $((uptime - keeper_since)) -gt 60 ] && has_other_hosts; then
            may_keep=''
        fi
        if [ -n "$may_keep" ] && [ "$available" -ge "$gpus" ]; then
            echo "$key $((uptime / 10))" >"$file"
        else
            stop_keeping
            echo "$key left" >"$file"
        fi
    elif [ -n "$may_keep" ] && [ "$available" -ge "$gpus" ] && keeper_has_gone; then
        stop_keeping
        echo "$key $((uptime / 10))" >"$file" && keeps=yes progressed=$uptime next_round=0
    fi
    gathers=$keeps
    [ "${keeper#* }" = left ] || keeper_has_gone || gathers=yes
}

keeper_has_gone() {
    case $keeper in
    "$key left") [ $((uptime - keeper_since)) -gt 10 ] ;;
    '' | *' left' | "$key "*) true ;;
    *) [ $((uptime - keeper_since)) -gt 60 ] ;;
    esac
}

has_other_hosts() {
    set -- "$folder"/host.*
    [ $# -gt 1 ]
}

# Alone in the line, the waiter saves the processes for changes that only decide the order.
keep_place() {
    local json="$ticket_fields" array asked='' uuid jobs="$left"
    for uuid in $wanted; do
        case "$avoided " in *" $uuid "*) ;; *) asked="$asked $uuid" ;; esac
    done
    set -- $asked
    [ $# -ge "$gpus" ] || return 0
    tickets="$tickets $entry"
    set -- "$asked $keeps $begun $gathers" "$arrival $also_held"
    if [ -L "$claims/$ticket" ] && [ $((uptime - ${written:-0})) -lt 10 ] && [ "$1" = "${terms%/*}" ]; then
        [ "$others" -gt 0 ] && [ "$2" != "${terms#*/}" ] || return 0
    fi
    [ -z "$single" ] || eval "jobs=\$((1 + \${followers_$shape:-0}))"
    make_array $asked
    set_member wanted "$array"
    set_member jobs "$jobs"
    set_member also_held "$also_held"
    [ -z "$keeps" ] || set_member keeps true
    [ -z "$begun" ] || set_member begun true
    [ -z "$gathers" ] || set_member gathers true
    make_claim_dir "$claims" && write_ticket "$claims" "$now" "$ticket" $((now * 1000 - arrival)) "$arrival" "$json" &&
        terms=$1/$2 written=$uptime listed=''
    save "$entry" claims
}

# drop_tickets_but KEPT ENTRY...
drop_tickets_but() {
    local kept="$1" entry claims
    shift
    for entry; do
        case "$kept " in *" $entry "*) continue ;; esac
        load "$entry" claims
        remove_claim "$claims" "$entry-t$key.claim"
        eval "saved_${entry}_written=''"
    done
}

# Single jobs with equal requests wait behind the first, whose ticket counts them.
is_follower() {
    [ -n "$single" ] || return
    case $shapes in
    *" $shape"*) shapes="$shapes $shape" ;;
    *) false ;;
    esac
}

count_followers() {
    local shape
    for shape in $shapes; do eval "followers_$shape=-1"; done
    for shape in $shapes; do eval "followers_$shape=\$((followers_$shape + 1))"; done
}

# Returns 1 if the submission's later kinds have to wait.
take_turn() {
    local take judged claimed released unclaimed doubtful lasting unopposed is_behind others held due ending uuid
    local may_keep='' gathers='' gathering also_held
    count_held_elsewhere
    if ! has_slots; then
        [ "$overtaken" -lt 4 ]
        return
    fi
    look_at_gpus || return 0
    [ "$held" = "$published" ] || { echo "$held" >"$gpufind_store/$key.held" && published=$held; }
    [ -z "$written" ] || [ -L "$claims/$ticket" ] || { written='' && await_leases; } # claim-dir was wiped
    [ "$arrival" -lt $((now * 1000 + 2000)) ] || arrival=${now}000 # the clock was set back
    if [ -n "$take" ] && [ "$uptime" -ge "$calm_at" ]; then
        start_job
        return 1
    fi
    [ -z "$take" ] || next_round=$((uptime + 1))
    avoid_doubtful
    [ "$gpus" = 1 ] || [ "$keep_seconds" = 0 ] || [ "$rank" != 1 ] ||
        { [ "$overtaken" -lt 4 ] && [ "$order" != " $position:$kind" ]; } || may_keep=yes
    [ "$gpus" = 1 ] || update_keeping
    keep_place
    [ -z "$single" ] || shapes="$shapes $shape"
}

# serve_kind KIND RANK: RANK is 1 for the kind of the submission's first waiting job.
serve_kind() {
    local kind="$1" rank="$2" entry="${submission}k$1" job position status=0 wanted='' arrival
    local ticket="${submission}k$1-t$key.claim"
    use_kind "$kind"
    [ -n "$wanted" ] && ! is_follower && is_trusted || return 0
    load "$submission" arrival
    load "$entry" $kind_state
    load "$rule" $reading_state
    arrival=${arrival:-$submitted} overtaken=${overtaken:-0} keeper_since=${keeper_since:-$uptime}
    find_next_job here
    [ -z "$position" ] || take_turn || status=1
    save "$rule" $reading_state
    save "$entry" $kind_state
    save "$submission" arrival
    return $status
}
