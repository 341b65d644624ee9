#!/usr/bin/env bats
# run --retries, whose tries are one job.
# shellcheck disable=SC2016
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/e2e/job_helpers.bash
. "$BATS_TEST_DIRNAME/job_helpers.bash"

# `sh flaky N` fails N times with status 7, each time once the file "go" exists.
setup() {
    fresh_job_world
    STORE=${RECORDS%/*}/waiting-v1
    lab_gpus 1 "$RTX" 24576 idle
    lab_gpus 2 "$RTX" 24576 idle
    hosts gpu1 gpu2
    printf '%s\n' "echo \"\$GPUFIND_HOST\" >>'$WORK/tries'" "sh '$WORK/hold'" "[ \$(wc -l <'$WORK/tries') -gt \$1 ] || exit 7" >flaky
    touch tries
    exec </dev/null
}

teardown() {
    rm -f "$STORE"/*/plan "$LAB/home/.bashrc"
    gpufind release --all >/dev/null 2>&1 || true
    release_jobs
}

only_job() {
    gpufind jobs --json | jq -er '.jobs | select(length == 1) | .[0].id'
}

@test "an attached job is retried on another host, and its status is the last try's" {
    touch go
    try 0 run --retries 2 -- sh flaky 1
    has "$stderr" 'try 1 of 3 failed on gpu. with status 7; trying again'
    same "$(sort tries)" $'gpu1\ngpu2'
    is_in_state "$(only_job)" succeeded
    true >tries
    try 7 run --retries 2 --name thrice --on-end 'echo $GPUFIND_JOB_STATUS >>ends' -- sh flaky 9
    same "$(wc -l <tries) $(cat ends)" '3 7'
    try 7 wait thrice
    try 0 logs thrice
    same "$(grep -c '^holding' <<<"$output") $(grep -c 'ended at' <<<"$output")" '3 1'
}

@test "wait and --after see an attached job's tries as one job, also across homes" {
    rm -rf "$LAB/home2"
    mkdir "$LAB/home2"
    printf 'case $SSH_CONNECTION in *" %s "*) HOME=%s ;; esac\n' "$(lab_address 2)" "$LAB/home2" >"$LAB/home/.bashrc"
    gpufind run --retries 2 --name first -- sh flaky 1 >/dev/null 3>&- &
    local client=$! next waiter
    wait_for has_lines tries 1
    next=$(start_job --after first -- true)
    gpufind wait first 3>&- &
    waiter=$!
    touch go
    wait "$client"
    wait "$waiter"
    same "$(sort tries)" $'gpu1\ngpu2'
    try 0 wait "$next"
}

@test "each try runs the code that was sent first" {
    git init -q project
    cd project
    echo "echo old; sh '$WORK/flaky' 1" >main
    gpufind run --sync --retries 1 -- sh main >../out 3>&- &
    local client=$!
    wait_for has_lines ../tries 1
    echo 'echo new' >main
    touch ../go
    wait "$client"
    same "$(grep -v holding ../out)" $'old\nold'
    wait_for is_at_rest
}

@test "the hosts retry a detached job, and wait, logs, --after and --notify see one job" {
    local id next follower
    id=$(start_job --retries 2 --notify "echo \$GPUFIND_EVENT \$GPUFIND_JOB_STATUS >>'$WORK/events'" -- sh flaky 1)
    wait_for has_lines tries 1
    next=$(start_job --after "$id" -- true)
    gpufind logs -f "$id" >followed 3>&- &
    follower=$!
    touch go
    try 0 wait "$id"
    same "$(sort tries)" $'gpu1\ngpu2'
    wait "$follower"
    same "$(grep -c '^holding' followed)" 2
    has "$(cat followed)" 'try 1 of 3 failed with status 7'
    try 0 wait "$next"
    wait_for test ! -e "$STORE"
    wait_for has_lines events 2
    same "$(cat events)" $'started\nended 0'
}

@test "a detached job fails once its retries are used up" {
    hosts gpu1
    touch go
    try 0 run --detach --retries 2 --name thrice -- sh flaky 9
    same "${lines[0]}" 'about to start'
    lacks "$output$stderr" wait
    try 7 wait thrice
    same "$(wc -l <tries)" 3
    has "$(gpufind jobs thrice)" '^repeat .* --retries 2 -- sh flaky 9$'
    wait_for test ! -e "$STORE"
}

@test "a job that is killed, out of time or of unknown result is not retried" {
    local id client
    id=$(start_job --retries 2 -- sh flaky 9)
    wait_for has_lines tries 1
    try 0 kill "$id"
    try 143 wait "$(start_job --retries 2 --time 1s -- sh flaky 9)"
    wait_for test ! -e "$STORE"
    gpufind run --retries 2 --name attached -- sh flaky 9 >/dev/null 3>&- &
    client=$!
    wait_for has_lines tries 3
    try 0 kill attached
    wait "$client" || same $? 143
    try 255 run --retries 2 -- sh -c 'echo >>tries; kill -9 $(readlink "$0/$GPUFIND_JOB_ID.start" | cut -d" " -f1)' "$RECORDS"
    same "$(wc -l <tries)" 4
}

@test "kill ends a job between two tries" {
    hosts gpu1
    local id client
    id=$(start_job --retries 1 -- sh flaky 9)
    wait_for has_lines tries 1
    lab_gpus 1 "$RTX" 24576 9000:90
    touch go
    wait_for is_in_state "$id" waiting
    try 0 kill "$id"
    try 143 wait "$id"
    try 0 logs "$id"
    has "$output" $'try 1 of 2 failed with status 7\ngpufind: .*killed'
    wait_for test ! -e "$STORE"

    rm go
    lab_gpus 1 "$RTX" 24576 idle
    gpufind run --retries 1 --name attached -- sh flaky 9 >/dev/null 2>said 3>&- &
    client=$!
    wait_for has_lines tries 2
    lab_gpus 1 "$RTX" 24576 9000:90
    touch go
    wait_for grep -q 'trying again' said
    try 0 kill attached
    wait "$client" || same $? 143
    same "$(wc -l <tries)" 2
}

@test "a detached job is retried after its host has restarted" {
    hosts gpu1
    local id pid time
    id=$(start_job --retries 1 -- sh flaky 1)
    wait_for has_lines tries 1
    read -r pid _ time <<<"$(readlink "$RECORDS/$id.start")"
    kill -9 "$(readlink "$STORE"/*.pid)"
    pkill -9 -s "$pid"
    ln -sfT "$pid earlier-boot $time" "$RECORDS/$id.start"
    rm claims/*.claim
    touch go
    try 0 wait "$id"
    try 0 logs "$id"
    has "$output" 'try 1 of 2 failed, since its host restarted'
}

@test "--retries is refused where the tries could not be one job" {
    try 125 run --retries 1 --nodes 2 -- true
    has "$stderr" 'several hosts cannot be retried'
    try 125 run --retries 1 --slurm -- true
    has "$stderr" 'only a batch retries'
    try 125 run --retries 1 -- cat <flaky
    has "$stderr" 'would miss the input'
    try 125 run --retries 1 --detach --cpus 1 -- true
    has "$stderr" 'cannot retry this job by themselves, since it needs idle cores'
    try 124 run --retries 1 --detach -n 9 -- true
    [ ! -e "$STORE" ]
}
