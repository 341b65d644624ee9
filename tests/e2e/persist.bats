#!/usr/bin/env bats
# The background process that keeps connections.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

setup() {
    fresh_world
    hosts 'persist = 1h' gpu1 gpu2
    lab_gpus 1 "$RTX" 24576 idle idle
    lab_gpus 2 "$RTX" 24576 idle
    LOGINS=$(logins sshd1)
}

# The process ids of this test's background processes, which are in the names of their lock files.
daemons() {
    find "$WORK/gpufind" -name '*.pid' | sed 's/.*-\([0-9]*\)\.pid/\1/'
}

new_logins() {
    same $(($(logins sshd1) - LOGINS)) "$1"
}

free_is() {
    run --separate-stderr gpufind --json "${@:2}"
    json '.hosts | sort_by(.name) | map(if .status == "ok" then .free_gpus else .status end)' "$1"
}

# bats test_tags=threads
@test "later calls get fresh readings with no login, until gpufind disconnect" {
    free_is '[2,1]'
    lab_gpus 1 "$RTX" 24576 9000:90:4194401:/home/alice/train idle
    lab_hook 1 "echo \$file >>$WORK/calls"
    free_is '[1,1]'
    try 0 users
    has "$output" '^alice '
    try 0 pick -v --nodes 2
    has "$stderr" 'gpu1: through the background process'
    new_logins 2
    same "$(xargs <calls)" 'table table table'
    local daemon
    daemon=$(daemons)
    try 0 disconnect
    has "$stderr" closed
    wait_for is_gone "$daemon"
    try 0 disconnect
    has "$stderr" 'no connections'
}

@test "it is off by default, and ends by itself when idle" {
    hosts gpu1
    try 0
    [ ! -e gpufind ]
    try 0 --persist 2s
    local daemon
    daemon=$(daemons)
    [ -n "$daemon" ]
    wait_for is_gone "$daemon"
    [ -z "$(find gpufind -type s)" ]
}

@test "it holds no terminal or pipe, and only its owner can reach it" {
    has "$(gpufind 2>&1 4>&1 | cat)" '3 of 3 GPUs free'
    same "$(ps -o tty= -p "$(daemons)" | xargs)" '?'
    same "$(stat -c %a gpufind "$(find gpufind -type s)" | xargs)" '700 600'
    disconnect
    chmod 755 gpufind
    free_is '[2,1]'
    has "$stderr" 'persist is off for this call: .*not a private folder'
    [ -z "$(daemons)" ]
}

@test "claim and run read through it, and borrow its connections" {
    free_is '[2,1]'
    try 0 claim -n 2
    new_logins 2
    free_is '[0,1]'
    try 0 run -- printenv GPUFIND_HOST
    same "$output" gpu2
}

@test "a changed hosts.conf, SSH configuration, known_hosts or program takes effect at once" {
    free_is '[2,1]'
    hosts 'persist = 1h' 'mem-threshold = 2' gpu1 '[other]' 'nvidia-smi = /no/such' gpu2
    free_is '[0,"no-driver"]'
    hosts 'persist = 1h' gpu1 gpu3
    touch known
    ssh_lines 'Host gpu1' "HostName $(lab_address 2)" 'Host gpu3' "UserKnownHostsFile $WORK/known"
    free_is '[1,"host-key"]'
    cp "$LAB/known_hosts" known
    free_is '[1,4]'
    same "$(daemons | wc -l)" 2
    cp "$GPUFIND" upgraded
    GPUFIND=$WORK/upgraded free_is '[1,4]'
    same "$(daemons | wc -l)" 3
}

@test "a background process that was killed or stopped, even in mid-call, costs no answer" {
    local signal daemon
    for signal in KILL STOP; do
        free_is '[2,1]'
        kill -s "$signal" "$(daemons)"
        free_is '[2,1]'
        disconnect
        free_is '[2,1]'
        daemon=$(daemons)
        lab_hook 1 "! rm $WORK/once 2>/dev/null || kill -s $signal $daemon"
        touch once
        free_is '[2,1]'
        [ ! -e once ]
        disconnect
        wait_for is_gone "$daemon"
    done
}

# bats test_tags=threads
@test "several first calls at once start one background process" {
    local pids=() pid
    for pid in {1..6}; do
        gpufind --summary >"summary$pid" 3>&- &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    same "$(cat summary* | uniq -c | xargs)" '6 3/3 GPUs free, best gpu1'
    same "$(daemons | wc -l)" 1
}

@test "connections that went silent, as when a laptop slept, are replaced within the deadline" {
    hosts 'timeout = 8s' 'persist = 1h' gpu1
    # The session's sshd is the parent of the process that leads the session's group.
    # shellcheck disable=SC2016
    lab_hook 1 'ps -o ppid= -p $(ps -o pgid= -p $$) >'"$WORK/session"
    free_is '[2]'
    local session
    session=$(xargs <session)
    kill -s STOP "$session"
    free_is '[2]'
    kill -s CONT "$session"
    new_logins 2
}

@test "a host that has a command's name is reached with -H" {
    hosts disconnect
    ssh_lines 'Host disconnect' "HostName $(lab_address 1)"
    try 0 -H disconnect --summary
    same "$output" '2/2 GPUs free, best disconnect'
    try 0 disconnect
    has "$stderr" 'no connections'
}
