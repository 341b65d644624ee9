#!/usr/bin/env bats
# The line: who gets a freed GPU, and what a waiter leaves behind.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/e2e/job_helpers.bash
. "$BATS_TEST_DIRNAME/job_helpers.bash"

setup() {
    fresh_job_world
    chmod 1777 "$WORK"
    lab_gpus 1 "$RTX" 24576 idle idle
    lab_gpus 2 "$RTX" 24576 idle idle
    WAITERS=()
}

teardown() {
    kill -CONT "${WAITERS[@]}" 2>/dev/null || true
    kill "${WAITERS[@]}" 2>/dev/null || true
    touch go
    ((${#WAITERS[@]} == 0)) || wait "${WAITERS[@]}" 2>/dev/null || true
    rm -f "$LAB/bin/date"
    wait_for no_leases
}

no_leases() {
    [ -z "$(find claims -lname '*"tentative":false*"kind":"job"*' 2>/dev/null)" ]
}

# two_users LINE...: as hosts, and the same for the Unix user daemon.
two_users() {
    [ "$(id -u)" = 0 ] || skip "a second user needs root"
    hosts "$@"
    sed 's/^gpu/daemon@gpu/' hosts.conf >daemon.conf
    install -m 666 /dev/null order
}

# as_daemon COMMAND...
as_daemon() {
    GPUFIND_CONFIG=$WORK/daemon.conf "$@"
}

# hold DEVICES [HOST]: prints the claim's id.
hold() {
    gpufind claim "${2:-gpu1}" --devices "$1" | cut -d' ' -f1 | grep .
}

# shows FILTER EXPECTED: of what a reader of the hosts gets.
shows() {
    [ "$(gpufind --json | jq -c "$1")" = "$2" ]
}

WAITING='[.hosts[].tickets[]?.id] | unique | length'

has_waiters() {
    shows "$WAITING" "$1"
}

# line_is USER...: on the first host.
line_is() {
    shows '[.hosts[0].tickets[]?.user] | join(" ")' "\"$*\""
}

# start NAME ARGUMENT...: in the background, where Ctrl-C works. Its output goes to NAME.out and NAME.err.
start() {
    env --default-signal=INT "$GPUFIND" -F "${SSH_CONFIG_FILE:-$WORK/ssh_config}" "${@:2}" >"$1.out" 2>"$1.err" 3>&- &
    WAITERS+=($!)
}

# join NAME ARGUMENT...: as start, until it is in line.
join() {
    local before
    before=$(gpufind --json | jq "$WAITING")
    start "$@"
    wait_for has_waiters $((before + 1))
}

# is_served NAME
is_served() {
    wait_for test -s "$1.out" || fail "$1 still waits" "$(cat "$1.err")"
}

is_kept() {
    shows ".hosts[0].gpus[$1].reason | test(\"kept for $ME\")" true
}

# move_clock SECONDS: of all hosts.
move_clock() {
    # shellcheck disable=SC2016
    printf '#!/bin/sh\nexec /usr/bin/date -d "%s seconds" "$@"\n' "$1" >"$LAB/date"
    chmod +x "$LAB/date"
    mv "$LAB/date" "$LAB/bin/date"
}

@test "waiters are served in the order of their coming, and are told their places" {
    local id name
    id=$(hold 0)
    hold 1
    for name in first second third; do join "$name" claim --wait; done
    wait_for grep -q 'number 3 in line' third.err
    for name in first second third; do
        try 0 release "$id"
        wait_for test -s "$name.out"
        id=$(cut -d' ' -f1 "$name.out")
        [ "$name" != first ] || wait_for grep -q 'now number 2 in line' third.err
    done
    wait_for has_waiters 0
}

@test "a freed GPU is kept for a large request, and only a short job may use it meanwhile" {
    local first second
    first=$(hold 0) second=$(hold 1)
    join large claim -n 2 --wait
    try 0 release "$first"
    wait_for is_kept 0
    try 1 pick
    has "$stderr" "gpu1 0: it is kept for $ME, who waits for 2 GPUs"
    try 1 claim
    try 1 claim gpu1 --devices 0
    try 0 claim --for 5m
    try 0 release "${output%% *}"
    try 0 release "$second"
    wait_for test -s large.out
    has "$(cat large.out)" 'gpu1 0,1$'
}

@test "a sweep does not shut out a single job" {
    hold 1
    for _ in 1 2 3 4 5 6; do echo "echo sweep >>order; sh hold"; done >sweep.txt
    join sweep batch sweep.txt
    wait_for test -s order
    join single run --wait -- sh -c 'echo single >>order'
    touch go
    wait "${WAITERS[@]}"
    has "$(head -n 3 order)" single
    has_waiters 0
}

@test "a request for four GPUs gets its turn beside another user's long batch" {
    two_users gpu1
    lab_gpus 1 "$RTX" 24576 idle idle idle idle
    # Job N runs until the file endN exists, so no two end together.
    seq 100 | sed 's/.*/echo & >>order; until [ -e end& ] || [ -e go ]; do sleep 0.05; done/' >sweep.txt
    as_daemon join sweep batch sweep.txt
    wait_for has_lines order 4
    join large run -n 4 --wait -- sh -c 'echo large >>order'
    wait_for shows '[.hosts[0].tickets[] | select(.keeps).gpus]' '[4]'
    local job
    for job in 1 2 3; do
        touch "end$job"
        wait_for shows '.hosts[0].tickets[0].due | length' "$job"
    done
    # Its place is safe from the older batch only once its client has seen a GPU stand idle for it.
    wait_for eval 'readlink claims/*.claim | grep -q "\"begun\":true"'
    touch end4
    wait_for has_lines order 9
    ends_with 0 "${WAITERS[1]}"
    same "$(sed -n 5p order)" large
}

@test "a batch whose jobs all need several GPUs gets its turn too" {
    two_users gpu1
    lab_gpus 1 "$RTX" 24576 idle idle idle
    local id
    id=$(hold 0)
    hold 1,2
    printf '%s\n' '-n 3 -- true' '-n 2 -- true' >sweep.txt
    as_daemon start sweep batch sweep.txt
    wait_for shows '[.hosts[0].tickets[]? | select(.keeps).gpus]' '[2]'
    try 0 release "$id"
    try 1 claim
    try 0 release --all
    ends_with 0 "${WAITERS[0]}"
}

@test "whoever holds fewer GPUs goes first, on whichever host they hold them" {
    two_users gpu1 gpu2
    lab_gpus 1 "$RTX" 24576 9000:90:4194401:train 9000:90:4194402:train
    hold 0,1 gpu2
    join rich claim --wait
    as_daemon join poor claim --wait
    lab_gpus 1 "$RTX" 24576 idle 9000:90:4194402:train
    is_served poor
    [ ! -s rich.out ]
}

@test "GPUs are kept on no more hosts than a request needs" {
    two_users gpu1 gpu2
    local first second
    first=$(hold 0) second=$(hold 0 gpu2)
    hold 1 && hold 1 gpu2
    as_daemon join large claim -n 2 --wait
    try 0 release "$first" "$second"
    wait_for shows '[.hosts[].tickets[].begun] | sort' '[false,true]'
    try 0 claim
    try 1 claim
}

@test "two requests for two hosts do not wait for each other" {
    two_users gpu1 gpu2
    hold 0,1
    as_daemon hold 0,1 daemon@gpu2
    join senior claim --nodes 2 -n 2 --wait
    as_daemon join junior claim --nodes 2 -n 2 --wait
    try 0 release --all
    wait_for shows '[.hosts[].tickets[] | select(.begun).user] | unique' "[\"$ME\"]"
    as_daemon try 0 release --all
    is_served senior
    [ ! -s junior.out ]
    try 0 release --all
    is_served junior
}

@test "a waiter that is killed or stopped drops out, and one that wakes has its place back" {
    two_users gpu1
    lab_gpus 1 "$RTX" 24576 idle
    hold 0
    join killed claim --wait
    join stopped claim --wait
    as_daemon join next claim --wait
    kill -KILL "${WAITERS[0]}"
    kill -STOP "${WAITERS[1]}"
    try 0 release --all
    try 1 claim
    move_clock 45
    is_served next
    as_daemon join last claim --wait
    kill -CONT "${WAITERS[1]}"
    wait_for has_waiters 2
    as_daemon try 0 release --all
    is_served stopped
    [ ! -s last.out ]
}

@test "Ctrl-C leaves the line at once" {
    hold 0,1
    echo true >sweep.txt
    local call
    for call in 'claim --wait' 'run --wait -- true' 'batch sweep.txt'; do
        # shellcheck disable=SC2086
        join waiter $call
        kill -INT "${WAITERS[-1]}"
        ends_with 130 "${WAITERS[-1]}"
        has_waiters 0
    done
}

@test "a wiped claim-dir costs no waiter its place" {
    two_users gpu1
    lab_gpus 1 "$RTX" 24576 9000:90:4194401:train
    join first claim --wait
    as_daemon join second claim --wait
    wait_for grep -q 'number 2 in line' second.err
    kill -STOP "${WAITERS[0]}"
    wait_for rm -r claims
    wait_for line_is daemon
    kill -CONT "${WAITERS[0]}"
    wait_for line_is "$ME" daemon
    lab_gpus 1 "$RTX" 24576 idle
    is_served first
    [ ! -s second.out ]
}

@test "a lost connection costs no waiter its place, even if the ticket has lapsed meanwhile" {
    two_users gpu1
    lab_gpus 1 "$RTX" 24576 9000:90:4194401:train
    echo "[ ! -e $WORK/down ] && echo \$\$ >>$WORK/links && exec ssh -F $LAB/ssh_config -W \$1 gpu1" >proxy
    echo "ProxyCommand sh $WORK/proxy %h:%p" | cat - ssh_config >flaky_config
    SSH_CONFIG_FILE=$WORK/flaky_config join first claim --wait
    as_daemon join second claim --wait
    touch down
    xargs kill <links || true
    move_clock 45
    wait_for line_is daemon
    rm down
    wait_for line_is "$ME" daemon
    lab_gpus 1 "$RTX" 24576 idle
    is_served first
    [ ! -s second.out ]
}

@test "a waiter at max-claim-gpus holds up nobody, and is served once it is below" {
    two_users 'max-claim-gpus = 1' gpu1
    try 1 claim -n 2 --wait
    has "$stderr" max-claim-gpus
    lab_gpus 1 "$RTX" 24576 9000:90:4194401:train 9000:90:4194402:train
    join first claim --wait
    join capped claim --wait
    lab_gpus 1 "$RTX" 24576 idle idle
    is_served first
    wait_for has_waiters 0
    as_daemon try 0 claim
    [ ! -s capped.out ]
    try 0 release --all
    is_served capped
}

@test "a waiter that lacks RAM holds up nobody, and is served once there is enough" {
    lab_system "$WORK/system" 32 2 256 8
    SYSTEM_LINE="system-root = $WORK/system" two_users gpu1
    hold 0,1
    as_daemon join hungry claim -n 2 --ram 100G --wait
    try 0 release --all
    wait_for has_waiters 0
    try 0 claim
    try 0 claim --wait=5s
    has_waiters 0
    lab_system "$WORK/system" 32 2 256 200
    try 0 release --all
    is_served hungry
}

@test "a batch at --max-gpus holds up nobody" {
    two_users gpu1
    for _ in 1 2 3; do echo "echo sweep >>order; sh hold"; done >sweep.txt
    hold 0,1
    as_daemon join sweep batch --max-gpus 1 sweep.txt
    try 0 release --all
    wait_for test -s order
    wait_for has_waiters 0
    try 0 claim
    touch go
    ends_with 0 "${WAITERS[0]}"
}

@test "a batch with several requests keeps the order of its file" {
    local id
    hold 1
    id=$(hold 0)
    printf '%s\n' 'echo 1 >>order' 'echo 2 >>order' 'echo 3 >>order' '-m 2G -- echo 4 >>order' >sweep.txt
    start sweep batch sweep.txt
    wait_for has_waiters 2
    try 0 release "$id"
    wait "${WAITERS[@]}"
    same "$(paste -sd' ' order)" '1 2 3 4'
}
