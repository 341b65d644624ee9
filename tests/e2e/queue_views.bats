#!/usr/bin/env bats
# How the line is shown: gpufind queue, the other views, refusals and metrics.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/sim/server.bash
. "$SIM/server.bash"
# shellcheck source=tests/sim/tickets.bash
. "$SIM/tickets.bash"

teardown() {
    close_terminal
    stop_server
}

metrics() {
    start_server --interval 10s
    wait_for served 'all(.hosts[]; .status == "ok")'
    output=$(get /metrics)
    promtool check metrics <<<"$output"
}

@test "while nobody waits, only queue speaks of the line" {
    lab_gpus 1 "$RTX" 24576 9000:50
    try 0 queue
    same "$output" 'Nobody waits on the machines that were read.'
    try 0 queue --json
    json '[.schema, .waiting]' '[1,[]]'
    lacks "$(gpufind; gpufind --long; gpufind --json; gpufind users; gpufind users --json; gpufind claims; gpufind pick 2>&1)" \
        'in line|PLACE|waiting|tickets|kept'
    metrics
    lacks "$output" 'waiters|kept|wanted|queue'
}

@test "queue lists each waiter once, in its best place, with its hosts and kept GPUs" {
    busy_line
    try 0 queue
    same "$(tr -s ' ' <<<"$output")" "PLACE USER HOLDS WANTS WAITED REQUEST HOSTS NOTE
 1 $ME 0 2 2h05m run: 2 GPUs gpu1 deadline
 kept for it: gpu1:0
 1 $ME 0 1 5m batch (41 jobs): 1 GPU, for 2h gpu[1-2]
 3 $ME 0 1 1m claim: 1 GPU gpu1"
    local expected='[["large",1,["gpu1"],["gpu1:0"]],["sweep",1,["gpu1","gpu2"],[]],["single",3,["gpu1"],[]]]'
    gpufind --json >saved.json || true
    gpufind users --json >users.json
    gpufind queue --json >queue.json
    gpufind queue --json --from saved.json >from.json
    for file in saved users queue from; do
        same "$(jq -c '[.waiting[] | [.id, .place, .hosts, .kept]]' $file.json)" "$expected"
    done
    try 0 queue --json gpu1
    json '[.waiting[].place]' '[1,2,3]'
    # The tickets on gpu1 do not know of a claim on gpu2.
    lab_gpus 2 "$RTX" 24576 9000:50 9000:50 idle
    try 0 claim gpu2
    has "$(gpufind queue)" "^ +1 +$ME +1 +2 +2h05m"
    same "$(gpufind queue --json | jq -c '[.waiting[].held]')" '[1,1,1]'
}

@test "a copied id does not hide another user's request" {
    [ "$(id -u)" = 0 ] || skip "a second user needs root"
    busy_line
    ticket large 2 9000
    chown -h daemon claims/large-t2.claim
    try 0 queue --json
    json '[.waiting[] | select(.id == "large") | [.user, .hosts]]' '[["daemon",["gpu2"]],["root",["gpu1"]]]'
}

@test "queue does not call a line empty that it could not read" {
    lab_gpus 1 "$RTX" 24576 idle
    gpufind --json | jq '.hosts[0].warnings = ["its claims cannot be read: no tools"]' >saved.json
    try 0 queue --from saved.json
    lacks "$output" Nobody
    has "$stderr" 'gpu1: its line is unknown, since its claims cannot be read'
}

@test "a kept GPU is neither free nor anyone's, in each view" {
    busy_line
    try 1
    has "$output" '^gpu1 +0/2 .* k[#z@] '
    has "$output" 'k kept for a waiter'
    lacks "$output" claimed
    has "$output" "^3 in line: $ME \(gpufind queue"
    try 1 --long
    has "$output" "it is kept for $ME, who waits for 2 GPUs"
    has "$output" 'kept for it: gpu1:0'
    try 0 users
    has "$output" 'batch \(41 jobs\)'
    try 0 users --json
    json '[.users[].gpus] | add' 3
    try 0 claims
    has "$output" '^No claims'
    has "$output" '^3 in line'
    metrics
    same "$(grep -E '^gpufind_(host_waiters|host_kept|user_wanted|queue_waiters)' <<<"$output" | sort)" "gpufind_host_kept_gpus{host=\"gpu1\"} 1
gpufind_host_kept_gpus{host=\"gpu2\"} 0
gpufind_host_waiters{host=\"gpu1\"} 3
gpufind_host_waiters{host=\"gpu2\"} 1
gpufind_queue_waiters 3
gpufind_user_wanted_gpus{user=\"$ME\"} 4"
    has "$output" '^gpufind_gpu_held_idle\{host="gpu1",gpu="0"\} 0'
}

@test "watch counts the waiters, and lists them with the users" {
    busy_line
    terminal 80 24 'gpufind watch'
    see '3 in line \(u\)'
    press u
    see 'kept for it: gpu1:0'
    rm claims/*
    wait_for screen_lacks 'in line|PLACE'
}

@test "a refusal points to the line, if the request could join it" {
    busy_line
    for command in pick claim 'claim gpu1 --devices 0'; do
        # shellcheck disable=SC2086
        try 1 $command
        has "$stderr" '3 others wait in line \(gpufind queue.*\); run and claim join it with --wait'
        has "$stderr" "kept for $ME"
    done
    try 1 claim --wait=1s
    has "$stderr" '3 others wait in line \([^;]*$'
    try 1 pick -n 3
    lacks "$stderr" 'in line'
}

@test "a shared GPU that is left to drain says for whom" {
    lab_gpus 1 "$RTX" 24576 idle
    ticket lease 1 5 '. + {kind: "job", shared: true, memory_mib: 1024, uuids: .wanted[:1], indices: ["0"]}'
    ticket whole 1 5
    try 1 --long
    has "$output" "it is claimed by $ME, and it is left to drain for $ME, who waits for 1 GPU"
    try 1 pick --share -m 1G
    has "$stderr" 'gpu1 0: .*left to drain'
}

@test "a ticket's text stays text, and adds no series" {
    busy_line
    rm claims/*
    hostile_tickets
    try 0 queue --json
    json '[.waiting[].id] | sort' '["bare","control","huge","markup","types"]'
    json '.waiting[] | select(.id == "types") | [.command, .request, .note, .jobs]' '[null,null,null,null]'
    for command in queue users 'list --long'; do
        # shellcheck disable=SC2086
        output=$(COLUMNS=80 gpufind $command || true)
        has "$output" 'run: <img src=x'
        lacks "$output" $'[[:cntrl:]]|\u202e|.{81}'
    done
    try 0 queue
    has "$output" 'alert\(1\)>%s%n'
    lacks "$output" '={81}'
    metrics
    has "$output" '^gpufind_queue_waiters 5$'
    lacks "$output" 'img|bold|===|markup'
}

@test "no figure in a ticket makes the document unreadable" {
    busy_line
    ticket lease 2 5 '. + {kind: "claim", uuids: .wanted[:1], indices: ["0"]}'
    for figure in 99999999999 9223372036854775807; do
        ticket "big$figure" 2 5 '.also_held = "FIGURE" | .jobs = "FIGURE" | .seconds = "FIGURE"'
        ln -sfT "$(readlink "claims/big$figure-t2.claim" | sed "s/\"FIGURE\"/$figure/g")" "claims/big$figure-t2.claim"
    done
    gpufind --json >saved.json || true
    try 0 queue --json --from saved.json
    json '.waiting | length' 5
}
