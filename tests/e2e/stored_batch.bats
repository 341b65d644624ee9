#!/usr/bin/env bats
# gpufind batch --detach: lines that wait on the hosts, with and without a client.
# shellcheck disable=SC2016
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/e2e/job_helpers.bash
. "$BATS_TEST_DIRNAME/job_helpers.bash"
# shellcheck source=tests/e2e/batch_helpers.bash
. "$BATS_TEST_DIRNAME/batch_helpers.bash"

setup() {
    fresh_job_world
    rm -rf "$LAB/home2" "$LAB/home/.bashrc"
    lab_gpus 1 "$RTX" 24576 idle idle
    lab_gpus 2 "$RTX" 24576 idle idle
    hosts gpu1 gpu2
    # A job notes its name, and "over" if more than $MOST run at once.
    printf '%s\n' 'mkdir -p running; touch "running/$1"; echo "$1" >>ran' \
        '[ "$(ls running | wc -l)" -le "${MOST:-99}" ] || echo over >>ran' \
        '[ -z "$2" ] || sh hold; rm "running/$1"' >job
}

teardown() {
    rm -f "$LAB/bin/ln"
    kill_client
    rm -rf "$LAB"/home*/.local/state/gpufind/waiting-v1/*/
    gpufind release --all >/dev/null 2>&1 || true
    release_jobs
}

# The ids of this lab's waiters, from their locks.
waiters() {
    find "$LAB"/home*/.local/state/gpufind/waiting-v1 -maxdepth 1 -name '*.pid' -printf '%l\n'
}

has_no_store() {
    ! compgen -G "$LAB/home*/.local/state/gpufind/waiting-v1" >/dev/null
}

is_over() {
    wait_for has_no_store
    wait_for has_no_client
}

# take_gpus HOST: prints the claim's id.
take_gpus() {
    gpufind claim "$1" -n 2 | cut -d' ' -f1
}

states_are() {
    [ "$(gpufind batch --status --json sweep | jq -r '[.jobs[].state] | join(" ")')" = "$*" ]
}

has_run() {
    [ "$(sort -n ran 2>/dev/null | xargs)" = "$*" ]
}

elsewhere() {
    XDG_STATE_HOME=$WORK/state2 "$@"
}

@test "with the client gone, lines run in order, within the limit and with their retries" {
    printf '%s\n' 'sh job 1 hold' 'sh job 2; echo oops; exit 3' '# no job' 'sh job 4' 'sh job 5' >sweep
    try 0 batch sweep --detach --max-gpus 1 --retries 1 -e MOST=1 --notify "cat >>$WORK/news"
    has "$output" 'waits on gpu1 gpu2, and goes on if you close this machine'
    kill_client
    wait_for states_are running waiting waiting waiting
    has "$(gpufind batch --status sweep)" '^waiting +3 on gpu1 gpu2$'
    has "$(gpufind jobs)" ' sweep +running +batch: 1 running, 3 waiting$'
    has "$(gpufind claims)" 'batch, line 1'
    touch go
    is_over
    # The retry waits for the other host, so later lines may pass it.
    same "$(awk '!seen[$0]++' ran | xargs)" '1 2 4 5'
    has_run 1 2 2 4 5
    wait_for test -s news
    has "$(xargs <news)" '^batch sweep finished after [0-9]+[sm]: 3 succeeded, 1 failed; line 2 failed on gpu[12] \(exit status 3\) oops$'
    try 0 batch --status --json sweep
    json '[.jobs[].state]' '["succeeded","failed","succeeded","succeeded"]'
    json '[.jobs[] | .log == "gpufind-logs/sweep-line\(.line)-\(.id).log"] | unique' '[true]'
    elsewhere try 1 batch sweep -e MOST=1
    has_run 1 2 2 2 4 5
}

@test "a client that stays follows the batch to its report, and one notice is sent" {
    printf 'sh job %s\n' 1 2 3 4 5 '6; exit 1' >sweep
    try 0 batch sweep --detach --json --retries 2 --notify "cat >>$WORK/news"
    json '[.waits_on, .obstacle]' '[["gpu1","gpu2"],null]'
    is_over
    wait_for no_claims
    has_run 1 2 3 4 5 6 6 6
    has "$(cat "$(jq -r .messages <<<"$output")")" '^jobs +5 succeeded, 1 failed$'
    wait_for test -s news
    same "$(grep -c finished news)" 1
}

@test "separate homes divide the lines and the limit, and need no client" {
    separate_homes
    printf 'sh job %s hold\n' {1..8} >sweep
    try 0 batch sweep --detach --max-gpus 3 -e MOST=3
    kill_client
    wait_for has_run 1 2 3
    has "$(gpufind jobs)" ' sweep +running +batch: 3 running, 5 waiting$'
    touch go
    is_over
    has_run {1..8}
    elsewhere try 2 batch sweep -e MOST=3 -x gpu2
    has "$stderr" 'may have started lines on gpu2, .* add --retry-unknown'
    try 0 batch sweep --json -e MOST=3
    json '[.skipped, ([.jobs[].host] | unique)]' '[8,["gpu1","gpu2"]]'
    elsewhere try 2 batch sweep -e MOST=3 -x gpu2
    try 0 batch sweep -e MOST=3 -x gpu2
    elsewhere try 2 batch sweep -e MOST=3 -x gpu2
    has "$stderr" 'has started line [0-9] on a host which does not answer'
    elsewhere try 0 batch sweep -e MOST=3 -x gpu2 --retry-unknown --dry-run
    has_run {1..8}
}

@test "a host on which jobs fail at once does not get the sweep" {
    lab_gpus 2 "$RTX" 24576 idle
    echo "case \$SSH_CONNECTION in *' $(lab_address 2) '*) echo >>broken; exit 1 ;; esac; sh job \$1 hold" >picky
    printf 'sh picky %s\n' {1..12} >sweep
    try 0 batch sweep --detach --retries 1
    kill_client
    wait_for compgen -G "${RECORDS%/*}/waiting-v1/*/suspect.*"
    has "$(gpufind batch --status sweep)" '0 done, 12 left'
    touch go
    is_over
    has_run {1..12}
    (($(wc -l <broken) <= 5))
}

@test "edits reach the hosts, and hold once the client has gone" {
    printf 'sh job %s\n' '1 hold' 2 3 >sweep
    try 0 batch sweep --detach --max-gpus 1
    wait_for has_run 1
    printf '%s\n' 'sh job 1 hold' '-n 1 -m 1G -- sh job 4' 'sh job 3' 'sh job 5' >sweep
    wait_for grep -q 'queue_1=.2:' "${RECORDS%/*}"/waiting-v1/*/plan
    kill_client
    touch go
    is_over
    same "$(xargs <ran)" '1 4 3 5'
}

@test "lines and the limit move to the home whose GPUs are free" {
    separate_homes
    local first second
    first=$(take_gpus gpu1) second=$(take_gpus gpu2)
    printf 'sh job %s\n' {1..5} >sweep
    try 0 batch sweep --detach --notify "cat >>$WORK/news"
    try 0 release "$second"
    is_over
    has_run {1..5}
    wait_for test -s news
    has "$(xargs <news)" '^batch sweep finished after [^ ]+: 5 succeeded$'

    rm ran
    second=$(take_gpus gpu2)
    try 0 batch sweep --detach --fresh --max-gpus 1 -e MOST=1
    has "$output" 'waits on gpu1,'
    try 0 release "$second"
    is_over
    has_run {1..5}
    try 0 release "$first"
}

@test "a host that comes back joins the batch" {
    lab_hook 2 'exit 9'
    printf 'sh job %s hold\n' {1..5} >sweep
    try 0 batch sweep --detach --max-gpus 3 -e MOST=3 --notify "cat >>$WORK/news"
    has "$output" 'waits on gpu1,'
    wait_for has_run 1 2
    lab_hook 2 true
    wait_for has_run 1 2 3
    kill_client
    touch go
    is_over
    has_run {1..5}
    wait_for test -s news
    has "$(xargs <news)" '^batch sweep finished after [^ ]+: 5 succeeded$'
}

@test "another machine takes the batch over, and running jobs keep their limit and their retry" {
    printf '%s\n' 'sh job 1 hold; ! mkdir failed' 'sh job 2 hold' 'sh job 3' 'sh job 4' >sweep
    try 0 batch sweep --detach --max-gpus 2 --retries 1 -e MOST=2
    wait_for has_run 1 2
    elsewhere try 0 batch sweep --detach --max-gpus 2 --retries 1 -e MOST=2
    wait_for grep -q 'another gpufind has taken this batch over' state/gpufind/batches/*.log
    kill_client
    states_are running running waiting waiting
    touch go
    is_over
    has_run 1 1 2 3 4
    states_are succeeded succeeded succeeded succeeded
}

@test "--cancel is final, even from elsewhere under another name and before any line has started" {
    hosts gpu1
    local claim
    claim=$(take_gpus gpu1)
    printf 'sh job %s\n' 1 2 >sweep
    try 0 batch sweep --detach
    kill_client
    mv sweep renamed
    elsewhere try 0 batch --cancel renamed
    has "$output" '2 cancelled'
    try 0 release "$claim"
    is_over
    [ ! -e ran ]
}

@test "a home that does not answer may be running its lines" {
    separate_homes
    printf 'sh job %s hold\n' {1..6} >sweep
    try 0 batch sweep --detach
    kill_client
    try 2 batch sweep -H gpu1
    has "$stderr" 'left to wait on gpu2'
    elsewhere try 2 batch sweep -x gpu2
    has "$stderr" 'may have started lines on gpu2'
    wait_for has_run 1 2 3 4
    try 1 batch --cancel sweep -H gpu1
    has "$stderr" 'its jobs on gpu2 cannot be stopped'
    try 2 batch sweep -H gpu1
    try 0 batch --cancel sweep
    is_over
    has_run 1 2 3 4
}

@test "a home that gives errors for a while is not taken for one without lines" {
    hosts gpu1
    local claim store=${RECORDS%/*}/waiting-v1
    claim=$(take_gpus gpu1)
    printf 'sh job %s\n' 1 2 >sweep
    try 0 batch sweep --detach
    lab_hook 1 "echo >>$WORK/calls"
    ln -s waiting-v1 loop
    mv "$store" away && mv loop "$store"
    wait_for has_lines calls 4
    rm "$store" && mv away "$store"
    try 0 release "$claim"
    is_over
    has_run 1 2
}

@test "the lines outlast their waiter, and the next call starts it again" {
    hosts gpu1
    printf 'sh job %s\n' '1 hold' 2 3 >sweep
    try 0 batch sweep --detach --max-gpus 1
    kill_client
    wait_for has_run 1
    local waiter
    waiter=$(waiters)
    kill -KILL "$waiter"
    wait_for test ! -e "/proc/$waiter"
    local script
    script=$(echo "${RECORDS%/*}"/waiting-v1/*/waiter.sh)
    mv "$script" unusable
    has "$(gpufind jobs)" '^! batch sweep: it is not in line'
    has "$(gpufind batch --status sweep)" '^waiting +2 on gpu1, but not in line'
    mv unusable "$script"
    touch go
    try 0 batch --status sweep
    is_over
    same "$(xargs <ran)" '1 2 3'
}

@test "a wrapper that dies before it has written its record has failed, and its line is retried" {
    hosts gpu1
    printf '%s\n' '#!/bin/sh' '/bin/ln "$@" || exit' \
        'case ${3##*/} in *j[12].start | *j2r1.start | ????????.start) kill -KILL "$PPID" ;; esac' >"$LAB/bin/ln"
    chmod +x "$LAB/bin/ln"
    printf 'sh job %s\n' 1 2 >sweep
    try 0 batch sweep --detach --retries 1 --max-gpus 1
    try 0 run --detach --name single --retries 1 -- true
    is_over
    has_run 1
    states_are succeeded failed
    try 125 wait sweep
    has "$(gpufind jobs sweep)" 'its wrapper died before the command began'
    try 125 wait single
}

@test "a line that no host can decide keeps the batch on this machine, which says why" {
    printf '%s\n' 'sh job 1 hold' 'sh job 2' >sweep
    try 0 batch sweep --detach --max-gpus 1
    wait_for has_run 1
    echo '--share -m 1G -- sh job 3' >>sweep
    wait_for has_no_store
    has "$(gpufind batch --status sweep)" '^waiting +on this machine, since it shares GPUs'
    touch go
    is_over
    same "$(xargs <ran)" '1 2 3'
    rm go
    try 0 batch sweep --detach --fresh
    has "$output" 'while this machine is awake'
    has "$output" 'cannot wait on the hosts, since it shares GPUs'
}

# The records are made as the waiters would make them, since running so many jobs would take minutes.
@test "a sweep with more records than one listing holds is not run again" {
    hosts gpu1
    take_gpus gpu1
    printf 'sh job %s\n' {1..5100} >sweep
    try 0 batch sweep --detach
    kill_client
    mkdir -p "$RECORDS"
    cat "${RECORDS%/*}"/waiting-v1/*/jobs.* | python3 -c '
import os, shlex, sys, time
now = int(time.time() * 1000)
for words in map(shlex.split, sys.stdin):
    if words[1:2] == ["run_stored"]:
        record = sys.argv[1] + "/" + words[0][:-1]
        open(record + ".job", "w").write(f"{words[6]}\nprocess {now} gpu1\n/log\n")
        os.symlink(f"1 boot {now}", record + ".start")
        os.symlink(f"0 {now}", record + ".end")' "$RECORDS"
    elsewhere try 0 batch --status --json sweep
    json .succeeded 5100
    try 0 batch sweep --json
    json .skipped 5100
}

@test "--status names a host that cannot start the lines" {
    hosts gpu1
    touch gpufind-logs
    echo 'sh job 1' >sweep
    try 0 batch sweep --detach
    status_has() { [[ $(gpufind batch --status sweep) == *"$1"* ]]; }
    wait_for status_has 'gpu1 will try again: cannot write'
}

@test "under --sync each home gets the snapshot" {
    separate_homes
    mkdir project
    cd project
    git init -q
    echo "sh '$WORK/hold'; pwd >>'$WORK/ran'" >code
    printf 'sh code %s\n' {1..6} >sweep
    try 0 batch sweep --detach --sync
    kill_client
    touch "$WORK/go"
    is_over
    same "$(sed "s,^$LAB/,,; s,/.*/snapshots/.*,," "$WORK/ran" | sort | uniq -c | xargs)" '3 home 3 home2'
}
