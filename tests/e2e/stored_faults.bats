#!/usr/bin/env bats
# The waiter on the hosts, beside other users and while things go wrong. TOOLS=bash or TOOLS=busybox runs
# the whole file with that as the hosts' sh.
# shellcheck disable=SC2016
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/e2e/job_helpers.bash
. "$BATS_TEST_DIRNAME/job_helpers.bash"
# shellcheck source=tests/sim/tools.bash
. "$BATS_TEST_DIRNAME/../sim/tools.bash"
# shellcheck source=tests/sim/tickets.bash
. "$BATS_TEST_DIRNAME/../sim/tickets.bash"

use_tools() {
    lab_usual_tools
    case $1 in
    busybox) lab_busybox ;;
    *) ln -s "$(command -v "$1")" "$LAB/bin/sh" ;;
    esac
}

setup() {
    fresh_job_world
    STORE=${RECORDS%/*}/waiting-v1
    lab_gpus 1 "$RTX" 24576 idle idle
    lab_gpus 2 "$RTX" 24576 idle idle
    use_tools "${TOOLS:-dash}"
}

teardown() {
    rm -rf "$STORE" "$LAB/home-daemon/.local" "$WORK/hung"
    wait_for has_waiters 0
    rm -f "$WORK"/claims/*-t*.claim
    gpufind release --all &>/dev/null || true
    release_jobs
}

# has_waiters COUNT: a waiter's subshells have its name, and its session.
has_waiters() {
    [ "$(ps -ewwo sid=,s=,comm=,args= | awk -v lab="$LAB/" '$2 != "Z" && $3 == "gpufind-waiter" && index($0, lab) && !seen[$1]++' |
        wc -l)" = "$1" ]
}

# hold DEVICES [HOST]: prints the claim's id.
hold() {
    gpufind claim "${2:-gpu1}" --devices "$1" | cut -d' ' -f1 | grep .
}

# store NAME OPTION...: the job adds its name and GPUs to the file "order".
store() {
    start_job --wait "${@:2}" -- sh -c 'echo "$0 $CUDA_VISIBLE_DEVICES" >>order' "$1"
}

# shows FILTER EXPECTED
shows() {
    [ "$(gpufind --json | jq -c "$1")" = "$2" ]
}

has_tickets() {
    shows '[.hosts[].tickets // [] | length] | add' "$1"
}

has_run() {
    wait_for grep -qsx "$1" order
}

leaves_nothing() {
    wait_for test ! -e "$STORE"
    wait_for has_waiters 0
    wait_for no_claims
}

# count_calls PROGRAM: each call on a host adds a line to the file PROGRAM.calls.
count_calls() {
    : >"$1.calls"
    lab_tool "$1" "echo >>'$WORK/$1.calls'; exec $(command -v "$1") \"\$@\""
}

# Only the waiter calls readlink while no client runs, once a round.
await_rounds() {
    count_calls readlink
    wait_for has_lines readlink.calls "$1"
}

# BusyBox's date has no finer time of arrival.
await_next_second() {
    wait_for eval "((EPOCHSECONDS > $EPOCHSECONDS))"
}

reboot() {
    local lock
    for lock; do
        kill -KILL "$(readlink "$lock")"
        mv "$lock" "${lock%.*.pid}.earlier-boot.pid"
    done
}

respects_others() {
    hosts gpu1 'exclude = gpu1/0'
    lab_gpus 1 "$RTX" 24576 idle idle idle idle 9000:50
    local claim early
    claim=$(hold 1) early=$(hold 3)
    hold 2
    store first
    wait_for has_tickets 1
    ln -s "$(readlink "claims/$early-1.claim" | jq -c '.start = (now + 50 | floor)')" claims/booking-1.claim
    try 0 release "$early"
    await_rounds 2
    [ ! -e order ]
    try 0 release "$claim"
    has_run 'first 1'
    rm claims/booking-1.claim
    try 0 release --all
    leaves_nothing
}

# What a job inherits, less what names the job or the connection.
INHERITED='{ env | sort | grep -vE "^(GPUFIND_(RECORD|JOB_ID|WRAPPER)|SSH_C[A-Z]*|(PET_)?MASTER_PORT|SHLVL|OLDPWD|_)="
    umask; grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/$$/fd; nice; } >"$0"'

runs_as_a_client_would() {
    local folder=$WORK/$'it\'s a "$(touch hit)" `touch hit` \\ * é' claim id
    local options=(--chdir "$folder" --name 'a"b$(touch hit)' -e SECRET -e $'ODD=\'"\n$(touch hit)\\')
    mkdir "$folder"
    export SECRET=hush$RANDOM$RANDOM
    id=$(start_job "${options[@]}" -- sh -c "$INHERITED" "$WORK/direct")
    wait_for is_in_state "$id" succeeded
    claim=$(hold 0,1)
    id=$(start_job --wait "${options[@]}" -- sh -c "$INHERITED; sh '$WORK/hold'" "$WORK/stored")
    wait_for has_tickets 1
    same "$(grep -rl "$SECRET" "$LAB/home" | xargs stat -c %a)" 600
    same "$(stat -c %a "$STORE"/*/)" 700
    lacks "$(ps -ewwo args=; find "$WORK/claims" -printf '%l\n'; tr '\0' '\n' <"/proc/$(readlink "$STORE"/*.pid)/environ")" "$SECRET"
    try 0 release "$claim"
    wait_for test ! -e "$STORE"
    wait_for has_waiters 0
    is_in_state "$id" running
    same "$(grep -rl "$SECRET" "$LAB/home")" ''
    touch go
    wait_for is_in_state "$id" succeeded
    diff direct stored
    same "$(find "$WORK" "$LAB/home" /hit -name hit 2>/dev/null)" ''
    leaves_nothing
}

@test "the waiter respects claims, bookings, exclusions and busy GPUs" {
    respects_others
}

@test "the waiter respects others under BusyBox" {
    use_tools busybox
    respects_others
}

@test "a stored job is as one that the client starts, its values are private, and odd names stay text" {
    runs_as_a_client_would
}

@test "a stored job is as one that the client starts under bash" {
    use_tools bash
    runs_as_a_client_would
}

@test "a stored job is as one that the client starts under BusyBox" {
    use_tools busybox
    runs_as_a_client_would
}

@test "two Unix users' stored jobs start in the order in which they came" {
    [ "$(id -u)" = 0 ] || skip "a second user needs root"
    lab_gpus 1 "$RTX" 24576 9000:50
    sed 's/^gpu/daemon@gpu/' hosts.conf >daemon.conf
    install -m 666 /dev/null order
    install -d -m 777 gpufind-logs
    store first
    await_next_second
    GPUFIND_CONFIG=$WORK/daemon.conf store second
    await_next_second
    store third
    wait_for has_waiters 2
    wait_for has_tickets 2
    lab_gpus 1 "$RTX" 24576 idle
    wait_for has_lines order 3
    same "$(cat order)" $'first 0\nsecond 0\nthird 0'
    leaves_nothing
}

@test "a GPU that is due to a client's ticket is left to it" {
    local claim
    claim=$(hold 0,1)
    ticket earlier 1 300 '.gpus = 2 | .keeps = true | .end = (now + 55 | floor) | .expires = .end'
    store later
    try 0 release "$claim"
    await_rounds 2
    [ ! -e order ]
    rm claims/earlier-t1.claim
    has_run 'later 0'
}

@test "GPUs are kept for a large stored job on one host of its home only, and not for the next as well" {
    hosts 'gpu[1-2]'
    local first second
    hold 0 gpu1 && hold 0 gpu2
    first=$(hold 1 gpu1) second=$(hold 1 gpu2)
    store large -n 2
    wait_for has_tickets 2
    store next -n 2 -m 1G
    wait_for has_tickets 4
    try 0 release "$first" "$second"
    wait_for shows '[.waiting[].kept[]] | length' 1
    await_rounds 4
    shows '[.hosts[].tickets[] | select(.keeps)] | length' 1
    shows '[.waiting[].kept[]] | length' 1
    try 0 release --all
    wait_for has_lines order 2
    leaves_nothing
    same "$(sort order)" $'large 0,1\nnext 0,1'
}

@test "racing submissions share one waiter on each host, and each job's lease names its own GPU" {
    hosts 'gpu[1-2]'
    hold 0,1 gpu1 && hold 0,1 gpu2
    local number pids=()
    for number in 1 2 3 4; do
        start_job --wait -- sh -c 'echo "$GPUFIND_GPU_UUIDS" >>order; sh hold' 3>&- &
        pids+=($!)
    done
    wait "${pids[@]}"
    wait_for has_waiters 2
    try 0 release --all
    wait_for test ! -e "$STORE"
    wait_for has_lines order 4
    same "$(sort -u order | wc -l)" 4
    same "$(find claims -name '[!.]*' -type l -printf '%l\n' | jq -r '.uuids[]' | sort)" "$(sort order)"
    touch go
    leaves_nothing
}

@test "after a reboot the home's other host goes on, and any call restarts the waiter" {
    hosts 'gpu[1-2]'
    hold 0,1 gpu1
    local claim lock
    claim=$(hold 0,1 gpu2)
    store only-here -H gpu1
    lock=$(echo "$STORE"/*.pid)
    store anywhere
    wait_for has_waiters 2
    reboot "$lock"
    wait_for has_waiters 1
    try 0 release -H gpu2 "$claim"
    has_run 'anywhere 0'
    wait_for has_waiters 0
    try 1 gpu1
    wait_for has_waiters 1
    try 0 release --all
    has_run 'only-here 0'
    leaves_nothing
}

@test "a machine of the same name does not serve another's jobs while its nvidia-smi fails" {
    hosts 'gpu[1-2]'
    hold 0,1 gpu1
    store job -H gpu1
    reboot "$STORE"/*.pid
    lab_hook 2 'exit 9'
    gpufind gpu2 || true
    wait_for eval "! pgrep -f '$STORE/.*/waiter[.]sh' >/dev/null"
    same "$(find "$STORE" -name '*.pid' ! -name '*earlier-boot*')" ''
}

@test "a full home delays a stored job, and says why" {
    local claim id
    claim=$(hold 0,1)
    id=$(store job)
    touch full
    lab_tool ln "case \$* in *'$LAB/home/'*) [ ! -e '$WORK/full' ] || exit 1 ;; esac; exec $(command -v ln) \"\$@\""
    try 0 release "$claim"
    wait_for grep -qs 'gpu1 will try again: cannot write .* is the home full' "${RECORDS%/*}/logs/$id.log"
    wait_for no_claims
    [ ! -e order ]
    rm full
    WAIT_TIMEOUT=40 has_run 'job 0'
    leaves_nothing
}

@test "a hung nvidia-smi delays a stored job, and is not called again meanwhile" {
    local claim
    claim=$(hold 0,1)
    store job
    wait_for has_tickets 1
    touch hung
    lab_hook 1 "[ ! -e '$WORK/hung' ] || echo >>'$WORK/calls'; while [ -e '$WORK/hung' ]; do sleep 0.1; done"
    rm "claims/$claim"-*.claim
    wait_for test -s calls
    await_rounds 2
    same "$(wc -l <calls)" 1
    [ ! -e order ]
    rm hung
    has_run 'job 0'
    leaves_nothing
}

@test "a home that gives errors for a while ends no waiter, and loses no job" {
    local claim
    claim=$(hold 0,1)
    store job
    wait_for has_tickets 1
    ln -s waiting-v1 loop
    mv "$STORE" away && mv loop "$STORE"
    rm "claims/$claim"-*.claim
    await_rounds 4
    rm "$STORE" && mv away "$STORE"
    has_run 'job 0'
    leaves_nothing
}

@test "plain gpufind starts no process for waiters where nothing is stored" {
    count_calls setsid
    try 0
    same "$(wc -l <setsid.calls)" 0
    [ ! -e "$LAB/home/.local" ]
}
