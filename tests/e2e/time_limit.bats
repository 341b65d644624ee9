#!/usr/bin/env bats
# shellcheck disable=SC2016
# --time on ordinary hosts. bash-user has a home of his own, so his hosts share none with mine.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/e2e/job_helpers.bash
. "$BATS_TEST_DIRNAME/job_helpers.bash"
# shellcheck source=tests/sim/tools.bash
. "$SIM/tools.bash"

setup_file() {
    lab_start 2
}

# `sh polite` runs until it gets TERM, and then exits with 0. Its child may get TERM first.
setup() {
    fresh_job_world
    hosts gpu1
    echo 'trap "echo saved; exit 0" TERM; sh hold & wait $! || sleep 1' >polite
}

teardown() {
    lab_usual_tools
    release_jobs
    close_terminal
}

# ended_as ID JSON: its state, reason and status.
ended_as() {
    try 0 jobs --json
    json ".jobs[] | select(.id == \"$1\") | [.state, .reason, .status]" "$2"
}

@test "a job that exits with 0 at its limit is no success, and every command says why" {
    local id
    id=$(start_job --time 1s --on-end 'echo "$GPUFIND_JOB_STATUS" >hooked' -- sh polite)
    try 143 wait "$id"
    has "$stderr" "job $id was stopped by its time limit"
    no_claims
    same "$(cat hooked)" 143
    ended_as "$id" '["killed","time-limit",143]'
    try 0 jobs
    has "$output" "^$id +killed! "
    has "$output" "^! stopped by the time limit: $id\$"
    try 0 logs "$id"
    same "$(grep -e saved -e 'time limit' <<<"$output")" $'saved\n'"gpufind: job $id was stopped by its time limit"
    try 124 run --after "$id" -- touch started
    has "$stderr" 'did not succeed \(stopped by its time limit\)'
    [ ! -e started ]
}

@test "a job that ends in time, or is killed first, does not blame its limit" {
    local id
    id=$(start_job --time 1s --on-end 'while [ ! -e go ]; do sleep 0.1; done' -- true)
    wait_for test -L "$RECORDS/$id.time" # the limit passes during the on-end command
    touch go
    try 0 wait "$id"
    ended_as "$id" '["succeeded",null,0]'
    lacks "$(cat "gpufind-logs/$id.log")" 'time limit'
    rm go
    id=$(start_job --time 1h -- sh hold)
    try 0 kill "$id"
    ended_as "$id" '["killed",null,143]'
}

@test "an attached job is stopped and told so, on a terminal too" {
    try 143 run --time 0:00:01 -- sh polite
    same "$output" $'holding\nsaved'
    has "$stderr" 'was stopped by its time limit$'
    no_claims
    has "$(cat "$RECORDS"/../logs/*.log)" 'was stopped by its time limit'
    terminal 100 24 'gpufind run --time 1s -- sh polite'
    see 'ended with 143'
    see 'stopped by its time limit'
}

@test "what a command leaves behind gets KILL if it ignores TERM, also on a full home" {
    local id
    echo 'trap "" TERM; echo $$ >"$1"; exec sh hold >/dev/null 2>&1' >deaf
    id=$(start_job --time 1s -- sh -c 'setsid sh deaf left &')
    wait_for test -s left
    lab_tool ln "case \$* in *'$LAB/home/'*'$id'*) ;; *'$LAB/home/'*) exit 1 ;; esac; exec /usr/bin/ln \"\$@\""
    try 137 run --time 1s -- sh deaf unrecorded
    has "$stderr" 'no record and no log'
    has "$stderr" 'stopped by its time limit'
    try 143 wait "$id"
    is_gone "$(cat left)"
    ended_as "$id" '["killed","time-limit",143]'
    no_claims
}

@test "a step of the host's clock neither shortens nor lengthens the limit" {
    local long short
    long=$(start_job --time 1h -- sh hold)
    lab_clock 1 7200
    try 143 run --time 1s -- sh hold
    short=$(start_job --time 2s -- sh hold)
    lab_clock 1 -7200
    try 143 wait "$short"
    is_in_state "$long" running
}

@test "the limit stops a job on several hosts, even if a rank then fails for want of its peer" {
    local id
    hosts '[short]' 'time = 1s' gpu1 '[other]' bash-user@gpu2
    chmod a+rwx .
    id=$(start_job --nodes 2 -- sh -c 'case $GPUFIND_HOST in gpu1) trap "touch go" TERM ;; esac; sh hold 9')
    run gpufind wait "$id"
    has "$output" 'stopped by its time limit'
    try 0 jobs --json
    json '[.jobs[] | [.state, .reason]]' '[["killed","time-limit"]]'
    rm go
    hosts gpu1 gpu2
    try 143 run --nodes 2 --time 1s -- sh polite
    has "$stderr" '^[01]: gpufind: job .* stopped by its time limit'
    no_claims
}

@test "a batch's line overrides the batch's limit, and a job that is stopped is not retried" {
    printf '%s\n' 'echo ran >>ran; sh polite' '--time none -- sh hold' '--time=1h -- sh hold' >sweep
    gpufind batch sweep --time 1s --retries 2 --json >report 2>messages 3>&- &
    local client=$!
    wait_for grep -q 'failed (stopped by its time limit)' messages
    touch go
    ends_with 1 "$client"
    same "$(cat ran)" ran
    same "$(jq -c '[.jobs[] | [.state, .error]]' report)" \
        '[["killed","stopped by its time limit"],["succeeded",null],["succeeded",null]]'
    XDG_STATE_HOME=$WORK/elsewhere try 0 batch sweep --status --json
    json '.jobs[0] | [.state, .error]' '["killed","stopped by its time limit"]'
}

@test "the key gives the default, the project's before that of hosts.conf, and none for pick or claim" {
    local unlimited projects
    hosts 'time = 1s' gpu1
    unlimited=$(start_job --time 0 -- sh hold)
    echo 'time = 1h' >.gpufind.conf
    projects=$(start_job -- sh hold)
    rm .gpufind.conf
    echo 'sh hold' >sweep
    try 1 batch sweep
    has "$stderr" 'stopped by its time limit'
    try 143 run -- sh hold
    is_in_state "$unlimited" running
    is_in_state "$projects" running
    try 2 claim --time 1h
    has "$stderr" 'does not apply to claim; it is for run, shell, batch'
    try 0 pick
}

@test "a limit gives no reason to leave part of a claim unused" {
    try 0 claim -n 2 --json
    try 0 run --claim "$(jq -r .id <<<"$output")" --time 1h -- printenv CUDA_VISIBLE_DEVICES
    same "$output" 0,1
    try 0 release --all
}

@test "a time that people read in different units is refused, wherever it is written" {
    try 125 run --time 30 -- true
    has "$stderr" "time: '30' has no unit; write 30m for minutes, or 30h for hours"
    echo '--time 1:30 -- true' >sweep
    try 2 batch sweep
    has "$stderr" "sweep:1: --time: '1:30' may be hours or minutes; write 1h30m, or 1m30s"
    hosts 'time = 30' gpu1
    try 125 run -- true
    has "$stderr" "conf:[0-9]+: .*'30' has no unit"
}
