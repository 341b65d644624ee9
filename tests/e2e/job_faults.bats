#!/usr/bin/env bats
# shellcheck disable=SC2016
# Jobs on hosts whose homes, clocks and tools let them down, and clients that die.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/e2e/job_helpers.bash
. "$BATS_TEST_DIRNAME/job_helpers.bash"
# shellcheck source=tests/sim/tools.bash
. "$SIM/tools.bash"

setup_file() {
    lab_start 1
}

setup() {
    fresh_job_world
}

teardown() {
    lab_usual_tools
    release_jobs
    close_terminal
}

# While the file "full" exists, no link can be made in the home.
home_can_fill() {
    lab_tool ln "case \$* in *'$LAB/home/'*) [ ! -e '$WORK/full' ] || exit 1 ;; esac; exec /usr/bin/ln \"\$@\""
}

@test "the scripts that make up a wrapper or a waiter define no function twice" {
    local parts
    cd "$ROOT/src"
    for parts in 'executor/slurm/*' 'executor/ssh/* job/stored/stored_[jw]*' 'executor/ssh/* job/stored/stored_[jt]* job/stored/waiter_*'; do
        # shellcheck disable=SC2086
        same "$(cat job/host/*.sh {claim,source/claims}/*.sh $parts | grep -o '^[a-z_]*()' | sort | uniq -d)" ''
    done
}

@test "a batch's job runs once though the state folder and claim-dir are removed under it" {
    lab_gpus 1 "$RTX" 24576 idle
    printf '%s\n' 'echo first >>ran; sh hold; rm -rf ~/.local; echo ended >>ran' 'echo second >>ran' >sweep
    gpufind batch sweep --retries 1 >report 2>&1 3>&- &
    local client=$!
    wait_for test -s ran
    rm -rf "$LAB/home/.local" claims
    wait_for compgen -G "$RECORDS/*.job"
    wait_for compgen -G 'claims/*.claim'
    try 0 jobs --json
    json '[.jobs[] | [.state, .batch]]' "[[\"running\",\"$WORK/sweep\"]]"
    touch go
    ends_with 0 "$client"
    same "$(xargs <ran)" 'first ended second'
}

@test "a job that ends on a full home keeps its status, and one that cannot start there leaves no lease" {
    home_can_fill
    local id
    id=$(start_job -- sh hold)
    touch full
    rm -r gpufind-logs
    try 125 run --detach -- touch started
    has "$stderr" 'is the home full'
    try 0 claims --json
    json '[.claims[].id]' "[\"$id\"]"
    try 0 run -- echo attached
    same "$output" attached
    has "$stderr" 'no record and no log'
    rm -rf gpufind-logs
    touch go
    try 0 wait "$id"
    [ ! -L "$RECORDS/$id.end" ]
    rm full
    wait_for test -L "$RECORDS/$id.end"
    [ ! -e started ]
}

@test "a job whose wrapper was killed still runs until it is killed, and then one that is gone is lost" {
    local id wrapper
    id=$(start_job -- sh -c 'echo $$ >pid; exec sh hold')
    wait_for test -s pid
    wrapper=$(readlink "$RECORDS/$id.start" | cut -d' ' -f1)
    kill -KILL "$wrapper"
    wait_for is_gone "$wrapper"
    rm claims/*.claim
    wait_for test -L "claims/$id-1.claim"
    is_in_state "$id" running
    try 0 kill "$id"
    is_gone "$(cat pid)"
    wait_for no_claims # the orphaned keeper of the lease looks once a second

    printf '%s\n' '{"version":3,"host":"gpu1","command":"old","future":[]}' "process 0 $(uname -n)" /log >"$RECORDS/0badc0de.job"
    # Its wrapper's process id has gone to another process.
    ln -s "$$ $(cat /proc/sys/kernel/random/boot_id) $(date +%s)000" "$RECORDS/0badc0de.start"
    is_in_state 0badc0de lost
    try 125 wait 0badc0de
    has "$stderr" 'is lost'
}

@test "wait, logs -f and --after remove the lease of a job that was already lost, and logs alone does not" {
    local id command
    for command in '125 wait' '0 logs -f' '124 run --after'; do
        rm -f pid
        id=$(start_job -- sh -c 'echo $$ >pid; exec sh hold')
        wait_for test -s pid
        # As after a crash, nothing is left of the wrapper's session to end the lease.
        pgrep -s "$(readlink "$RECORDS/$id.start" | cut -d' ' -f1)" | xargs kill -KILL || true
        wait_for is_in_state "$id" lost
        try 0 logs "$id"
        test -L "claims/$id-1.claim"
        # shellcheck disable=SC2086
        case $command in
        *after) try $command "$id" -- true ;;
        *) try $command "$id" ;;
        esac
        no_claims
    done
}

@test "jobs succeed where date rejects or mispads %N and ls quotes, as with uutils, and with BusyBox" {
    local tools id
    echo true >sweep
    for tools in 'case $1 in *N*) exit 1 ;; esac; exec /usr/bin/date "$@"' \
        'exec /usr/bin/date "$(printf %s "$1" | sed "s/%3*N/42/")"' busybox; do
        lab_usual_tools
        if [ "$tools" = busybox ]; then
            lab_busybox
        else
            lab_tool date "$tools"
            lab_tool ls 'exec /usr/bin/ls --quoting-style=shell "$@"'
        fi
        try 0 batch sweep --fresh
        try 3 run -- sh -c 'exit 3'
        id=$(start_job -- sh hold)
        wait_for eval "gpufind logs $id | grep -qx holding"
        try 0 kill "$id"
        try 0 jobs --json
        json '[.jobs[-3:][] | [.state, ((.ended | fromdate) - now | fabs < 60)]] | sort' \
            '[["failed",true],["killed",true],["succeeded",true]]'
        rm -rf "$LAB/home/.local"
    done
}

@test "run stages under the home, since each login may have its own /tmp" {
    lab_tool mktemp 'exit 1'
    try 0 run -e TOKEN=hunter2 -- true
    run ! grep -r hunter2 "$LAB/home/.local"
    same "$(find "$RECORDS" -name '*.sh*')" ''
}

@test "Ctrl-C while run starts up frees the GPU at once" {
    ssh_lines 'Host gpu1' 'ForwardAgent yes' "ProxyCommand sh -c 'if [ -e $WORK/dialled ]; then touch $WORK/stalled; exec sleep 60; fi; touch $WORK/dialled; exec nc %h %p'"
    env --default-signal "$GPUFIND" -F ssh_config run -- touch started 3>&- &
    local client=$!
    wait_for test -e stalled
    kill -INT "$client"
    ends_with 130 "$client"
    no_claims
    same "$(find "$RECORDS" -type f)" ''
    [ ! -e started ]
}

@test "a job ends with its client, under a ControlMaster and on a terminal too" {
    ssh_lines "ControlPath $WORK/master"
    lab_spawn ssh -F ssh_config -MN gpu1
    wait_for test -S master
    "$GPUFIND" -F ssh_config run --name plain -- sh -c 'echo $$ >plain; exec sleep 600' 3>&- &
    local client=$!
    terminal 80 24 "sh -c 'echo \$\$ >client; exec gpufind run -- sh -c \"echo \\\$\\\$ >shown; exec sleep 600\"'"
    wait_for test -s plain -a -s shown
    kill -KILL "$client" "$(cat client)"
    wait_for is_gone "$(cat plain)"
    wait_for is_gone "$(cat shown)"
    wait_for no_claims
    wait_for eval '[ "$(gpufind jobs --json | jq -c "[.jobs[].state]")" = "[\"killed\",\"killed\"]" ]'
}

# A full disk still takes a short link and an empty file.
@test "a detached job does not start with an empty record" {
    lab_tool ln 'for last; do :; done
        case $last in *.start) /usr/bin/ln -s /dev/full "${last%start}job" ;; esac; exec /usr/bin/ln "$@"'
    try 125 run --detach -- touch started
    has "$stderr" 'is the home full'
    same "$(ls -A "$RECORDS")" ''
    no_claims
    [ ! -e started ]
}
