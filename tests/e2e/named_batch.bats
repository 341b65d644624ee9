#!/usr/bin/env bats
# A batch by its name, from a machine that has neither its file nor its journal.
# shellcheck disable=SC2016,SC2154
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/e2e/job_helpers.bash
. "$BATS_TEST_DIRNAME/job_helpers.bash"
# shellcheck source=tests/e2e/batch_helpers.bash
. "$BATS_TEST_DIRNAME/batch_helpers.bash"

setup() {
    fresh_job_world
    rm -rf "$LAB/home2" "$LAB/home/.bashrc"
    lab_gpus 1 "$RTX" 24576 idle
    lab_gpus 2 "$RTX" 24576 idle
    hosts gpu1 gpu2
}

teardown() {
    kill_client
    rm -rf "$LAB"/home*/.local/state/gpufind/waiting-v1/*/
    release_jobs
}

elsewhere() {
    XDG_STATE_HOME=$WORK/state2 XDG_CACHE_HOME=$WORK/cache2 "$@"
}

has_row() {
    elsewhere gpufind jobs | grep -Eq "$1"
}

@test "a batch is one row, its lines show what differs, and only a line's latest try counts" {
    printf '%s\n' 'sh hold 0 --lr 0.1 --seed 1' 'sh hold 3 --lr 0.2 --seed 1' 'sh hold 0 --lr 0.3 --seed 1' >sweep
    try 0 batch sweep --detach --name lrs --max-gpus 1 --retries 1
    kill_client
    wait_for has_row '^[0-9a-f]{8} +lrs +running +batch: 1 running, 2 waiting$'
    same "$(gpufind jobs | wc -l)" 2
    elsewhere try 0 jobs lrs
    has "$output" '^ +2 +waiting +3 --lr 0.2$'
    has "$output" '^command +sh hold \.\.\. --seed 1$'
    same "$(gpufind jobs lrs)" "$(gpufind batch --status sweep)"
    elsewhere try 124 wait lrs --for 1s --json
    json .error '"timeout"'
    touch go
    elsewhere try 3 wait lrs
    has "$stderr" '2 succeeded, 1 failed'
    same "$(gpufind jobs --json | jq -c '[(.jobs | length), .batches[0].state]')" '[4,"failed"]'
    same "$(gpufind jobs --json --state failed | jq '.jobs | length')" 2
    same "$(gpufind jobs lrs --json --state failed | jq -c '[.jobs[].line]')" '[2]'
    echo true >hold
    try 0 batch sweep
    same "$(elsewhere gpufind wait lrs --json | jq -c '.batches[] | [.state, .succeeded]')" '["succeeded",3]'
    elsewhere try 0 logs lrs
    has "$output" '^==> line 2: '
}

@test "wait sees no success in a batch whose client has died with lines left" {
    printf '%s\n' 'sh hold' 'true' >sweep
    gpufind batch sweep --max-gpus 1 >/dev/null 2>&1 3>&- &
    wait_for has_row '1 running, 1 waiting'
    kill_client
    touch go
    try 125 wait sweep
    has "$stderr" 'has ended, with 1 line left'
    has "$(gpufind jobs)" 'sweep +lost! +batch: 1 waiting, 1 succeeded'
    elsewhere try 124 wait sweep --for 1s
    local head
    head=$(echo "$LAB"/home/.local/state/gpufind/rosters/*.head)
    sed -i "s/^[0-9]*/$(($(date +%s) - 60))000/" "$head"
    elsewhere try 125 wait sweep --max-silence 1s
    has "$stderr" 'has gone silent, with 1 line left'
}

@test "wait goes by the latest run: new lines, --fresh, and a line that can never run" {
    echo 'sh hold' >sweep
    touch go
    try 0 batch sweep
    rm go
    try 0 batch sweep --fresh --detach
    elsewhere try 124 wait sweep --for 1s
    elsewhere try 0 wait sweep --started
    echo '-n 9 -- true' >>sweep
    wait_for has_row '1 running, 1 failed'
    touch go
    elsewhere try 125 wait sweep
    elsewhere try 0 jobs sweep
    has "$output" '^line 2 failed'
}

@test "kill stops the waiting lines and a client on another machine" {
    printf '%s\n' 'sh hold 1' 'sh hold 2' 'sh hold 3' >sweep
    gpufind batch sweep --max-gpus 1 >said 2>&1 3>&- &
    wait_for has_row '1 running, 2 waiting'
    elsewhere try 0 kill sweep
    has "$output" '^killed batch sweep: 3 cancelled$'
    wait_for has_no_client
    has "$(<said)" 'taken this batch over, or cancelled it'
    try 143 wait sweep
    same "$(gpufind jobs --json | jq -c '[.jobs[].state]')" '["killed"]'
    same "$(gpufind jobs sweep --json | jq .cancelled)" 3
}

@test "a name that two open things have is refused, and kill --all ends them" {
    mkdir other
    printf '%s\n' 'sh hold' 'sh hold 0' | tee sweep >other/sweep
    try 0 batch sweep --detach --max-gpus 1
    local job
    job=$(start_job --name sweep -- sh hold)
    try 2 kill sweep
    has "$stderr" "could be 2 jobs; give one of the ids: .*$job"
    try 0 batch other/sweep --detach
    try 125 wait sweep
    has "$stderr" 'could be 3 jobs'
    try 2 kill --all sweep
    same "$(gpufind kill --all --json | jq -c '[.jobs[].state, .batches[].state]')" '["killed","killed","killed"]'
    wait_for has_no_client
    no_claims
    try 125 run --after "$(gpufind jobs --json | jq -r '.batches[0].id')" -- true
    has "$stderr" "'sweep' is a batch"
}

@test "a home that is not heard keeps wait, kill and fetch from succeeding" {
    separate_homes
    printf '%s\n' 'sh hold' 'sh hold 0' >sweep
    try 0 batch sweep --detach
    wait_for has_row '2 running'
    kill_client
    elsewhere try 3 fetch sweep -H gpu1
    elsewhere try 3 kill sweep -H gpu1
    has "$stderr" 'on gpu2 cannot be stopped'
    touch go
    elsewhere try 125 wait sweep -H gpu1 --max-silence 1s
    has "$stderr" 'may have jobs on gpu2'
    elsewhere try 143 wait sweep
}

@test "kill --all does what it can beside a host that does not answer, and says so" {
    local job
    job=$(start_job -- sh hold)
    try 3 kill --all -H gpu1,gpu2,"127.0.0.1:$((LAB_PORT + 9))"
    has "$output" "killed $job"
    has "$stderr" 'jobs may still run on 127.0.0.1'
}

@test "fetch gets every home's results and logs, and keeps both files of one name" {
    separate_homes
    mkdir project
    cd project
    echo 'echo "$1" >"result$1"; echo "$1" >best; echo same >config; sh "$2/hold"' >job
    printf "sh job %s $WORK\n" 1 2 >sweep
    try 0 batch sweep --sync --detach
    wait_for has_row '2 running'
    touch ../go
    try 0 wait sweep
    elsewhere try 0 fetch sweep --into ../got
    has "$stderr" "different files of one name, so also see 'best.from-"
    same "$(cat ../got/result[12] ../got/config* | xargs)" '1 2 same'
    same "$(sort ../got/best* | xargs)" '1 2'
    same "$(grep -l holding ../got/sweep-line[12]-*.log | wc -l)" 2
    same "$(gpufind fetch sweep --into ../got --overwrite --json | jq -c '[.files, .renamed]')" '[7,1]'
}

@test "fetch gets what lines made one after the other in a plain folder" {
    printf 'echo %s >out%s\n' 1 1 2 2 3 3 >sweep
    try 0 batch sweep --max-gpus 1
    try 0 fetch sweep --into got
    same "$(cat got/out* | xargs)" '1 2 3'
}

@test "jobs JOB gives a command that repeats it, without a value of -e; jobs HOST still lists" {
    try 0 run --detach --name once -m 1G -e TOKEN=hush -- sh -c 'echo "$TOKEN x" >>out'
    try 0 wait once
    try 0 jobs once
    has "$output" '^repeat +gpufind run .*--name once .*-m 1024M -e TOKEN -- sh -c'
    lacks "$output" hush
    TOKEN=again eval "command $(gpufind jobs once --json | jq -r .repeat | sed "s|^gpufind|$PROGRAMS/gpufind|")"
    try 0 wait once
    same "$(xargs <out)" 'hush x again x'
    try 0 run --detach --name next --after once --setup true --on-end true --notify true -- sh hold
    try 124 wait next --for 1s
    has "$stderr" 'job [0-9a-f]{8} has not ended after 1s'
    has "$(gpufind jobs next)" '^not kept +--setup; --on-end; --notify; --after$'
    same "$(gpufind jobs next --json | jq -c .not_kept)" '["--setup","--on-end","--notify","--after"]'
    same "$(gpufind jobs gpu1 gpu2 --json | jq '.jobs | length')" 3
    try 2 jobs nothing
    has "$stderr" "there is no job 'nothing'"
    try 2 jobs --state finished
}

@test "a grid that is found by its name shows its values, and groups failures by them" {
    echo 'echo "no model $1"; exit 1' >fail.sh
    try 1 batch --grid model=vgg,resnet -- sh fail.sh '{model}'
    elsewhere try 0 jobs fail.sh
    has "$output" '^model=resnet +failed'
    has "$output" '^  1 more failed alike: line 1 \(model=resnet\)$'
    elsewhere try 0 jobs fail.sh --json
    json '[.jobs[].grid.model]' '["vgg","resnet"]'
    sed -i 's/"model=vgg"/"model"/' "$LAB"/home/.local/state/gpufind/rosters/*.lines
    elsewhere try 0 jobs fail.sh --json
    json '[.jobs[].grid.model]' '[null,"resnet"]'
}

@test "the commands that --detach prints work from anywhere, though two batches have one name" {
    try 0 batch --detach --grid n=1 -- sh hold 0 '{n}'
    try 0 batch --detach --grid n=1,2 -- sh hold 0 other '{n}'
    local said=$output
    has "$said" '^stop +gpufind kill .* [0-9a-f]{8}$'
    cd /
    eval "elsewhere try 0 $(sed -n 's/^status *gpufind //p' <<<"$said")"
    has "$output" '^command +sh hold 0 other'
    eval "elsewhere try 0 $(sed -n 's/^stop *gpufind //p' <<<"$said")"
    cd "$WORK"
    same "$(gpufind jobs --json | jq -c '[.batches[].state] | sort')" '["killed","running"]'
}

@test "a grid's table has room for its values at 80 columns" {
    try 0 batch --grid learning_rate=0.001,0.01 --grid model=resnet50 -- true '{learning_rate}' '{model}'
    COLUMNS=80 try 0 jobs true
    has "$output" '^learning_rate=0.001 model=resnet50 +succeeded'
    has "$output" '^command +true \.\.\. resnet50$'
}

@test "kill of a batch that only waits says just what it cancelled" {
    try 0 claim --nodes 2 --for 1h
    try 0 batch --detach --grid n=1,2 -- true '{n}'
    try 0 kill true
    same "$output$stderr" 'killed batch true: 2 cancelled'
    has "$(gpufind jobs true)" '^jobs +0 done, 0 left \(2 cancelled\)$'
    try 0 release --all
}
