#!/usr/bin/env bats
# Hosts that failed a moment ago, and remembered results for prompts.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# gpu2's nvidia-smi hangs until the file "back" exists. Its first failure is already remembered.
setup_hung_host() {
    hosts gpu1 '[second]' 'timeout = 1s' gpu2
    lab_gpus 1 "$RTX" 24576 idle
    lab_gpus 2 "$RTX" 24576 idle idle
    lab_hook 2 "echo \$\$ >>$WORK/tries; until [ -e $WORK/back ]; do sleep 0.02; done"
    try 0
    has "$output" '^gpu2 +timeout: nvidia-smi gave no answer in 1s$'
    # From now on, a call that waits for gpu2 ends only once the test has brought it back.
    hosts gpu1 '[second]' 'timeout = 1h' gpu2
    rm tries
}

teardown() {
    touch "$WORK/back"
    close_terminal
    disconnect
}

gpu2_is_remembered_as_read() {
    gpufind --cached --json | jq -en 'input.hosts[] | select(.name == "gpu2") | .status == "ok"' >/dev/null
}

# waits_for_gpu2 ARGUMENT...: the call is still waiting once all else is done, and then sees gpu2.
waits_for_gpu2() {
    terminal 100 24 "gpufind $*"
    see 'waiting for gpu2'
    touch back
    see 'ended with 0'
    screen_has '^gpu2 +(2/2|0,1)'
}

@test "a host that was down holds up no yes, and is seen by the next call once it is back" {
    setup_hung_host
    try 0
    has "$output" '^gpu2 +timeout: nvidia-smi gave no answer in 1s \(down since [0-9:]{5}\)'
    try 0 --json
    json '.hosts[1] | [.status, .free_gpus, (.down_since | type)]' '["timeout",0,"string"]'
    try 0 pick
    try 0 users
    try 0 run -- true
    wait_for test -s tries
    touch back
    wait_for gpu2_is_remembered_as_read
    rm back
    waits_for_gpu2
}

@test "a no waits for a host that was down" {
    setup_hung_host
    waits_for_gpu2 pick -n 2
}

@test "a host that is named is waited for" {
    setup_hung_host
    waits_for_gpu2 gpu1 gpu2
}

@test "an explicit deadline is waited out" {
    setup_hung_host
    waits_for_gpu2 -t 1h
}

tries_have_ended() {
    local pid
    while read -r pid; do is_gone "$pid" || return; done <tries
}

no_process_uses() {
    ! pgrep -f -- "$1" >/dev/null
}

@test "the try in the background holds no pipe, and ends by its deadline" {
    setup_hung_host
    hosts gpu1 '[second]' 'timeout = 3s' gpu2
    has "$(gpufind 2>&1 4>&1 | cat)" 'down since'
    wait_for test -s tries
    run ! tries_have_ended
    wait_for tries_have_ended
    wait_for no_process_uses "$WORK/ssh_config"
}

@test "a failure is forgotten with a change of the SSH configuration, or after a while" {
    setup_hung_host
    sed -i 's/"failed_at":"[^"]*"/"failed_at":"2020-01-01T00:00:00Z"/' cache/gpufind/outcomes/*
    waits_for_gpu2
    close_terminal
    rm back
    try 0 -t 1s
    ssh_lines 'Compression no'
    waits_for_gpu2
}

# shellcheck disable=SC2030
@test "--cached says when it has no reading, and refuses options that need one" {
    try 3 --cached --summary
    same "$output|$stderr" 'GPUs unknown|'
    try 3 --cached
    has "$stderr" 'run gpufind once without --cached'
    try 2 --cached --wait
    try 2 --summary --json
}

# Leaves a reading in the cache and then outdates it. Sets $before to the number of logins.
# shellcheck disable=SC2031
cache_a_reading() {
    hosts gpu1 gpu2
    lab_gpus 1 "$RTX" 24576 idle 9000:90
    try 0 --summary
    same "$output" '5/6 GPUs free, best gpu2'
    before=$(logins sshd1)
    lab_gpus 1 "$RTX" 24576 idle idle
}

@test "--cached --summary prints one line without asking any host" {
    cache_a_reading
    try 0 --cached --summary
    same "$output|$stderr" '5/6 GPUs free, best gpu2|'
    try 1 --cached --summary -n 4 -x gpu2/0
    same "$output" '4/6 GPUs free'
    same "$(logins sshd1)" "$before"
}

@test "--cached marks an old reading, and takes none beyond --max-age" {
    cache_a_reading
    sed -i "s/\"read_at\":[0-9.]*/\"read_at\":$(($(date +%s) - 7200))/" cache/gpufind/readings/*
    try 0 --cached --summary --max-age 1d
    has "$output" '^5/6 GPUs free, best gpu2 \(2h[0-9m]* old\)$'
    try 0 pick --cached --max-age 1d
    has "$stderr" 'Remembered results, up to 2h'
    try 3 --cached --max-age 1h
    same "$(logins sshd1)" "$before"
}

@test "--cached offers no reading that has expired" {
    try 0
    sed -i "s/\"read_at\":[0-9.]*/\"read_at\":$(($(date +%s) - 3 * 86400))/" cache/gpufind/readings/*
    try 3 pick --cached
    same "$output" ''
    has "$stderr" 'have expired; .*--max-age'
    try 3 --cached --json
    json '.hosts | map([.status, .free_gpus, .last_seen.free_gpus])' '[["pending",0,4]]'
    try 3 --cached --summary
    same "$output|$stderr" 'GPUs unknown|'
    hosts 'expire = 4d' gpu1
    try 0 pick --cached
}

older_failure_loses_to_later_success() {
    lab_hook 1 "echo >>$WORK/tries; until [ -e $WORK/back ]; do sleep 0.02; done; exit 9"
    gpufind >/dev/null 2>&1 3>&- &
    local older=$!
    wait_for test -s tries
    lab_hook 1 "[ ! -e $WORK/back ] || exit 9"
    try 0
    touch back
    ends_with 3 "$older"
    try 0 --cached --json
    json '.hosts | map([.status, .free_gpus])' '[["ok",4]]'
    try 3
    try 3 --cached
}

@test "a try that fails after a later one has succeeded does not make the host down" {
    older_failure_loses_to_later_success
}

@test "a success that repeats the last one rewrites no outcome, and still has the last word" {
    try 0
    local stored
    stored=$(cat cache/gpufind/outcomes/*)
    try 0
    same "$(cat cache/gpufind/outcomes/*)" "$stored"
    older_failure_loses_to_later_success
}

@test "a try that times out in the background does not undo a later success" {
    setup_hung_host
    hosts gpu1 '[second]' 'timeout = 4s' gpu2
    try 0
    wait_for test -s tries
    lab_hook 2 :
    try 0 gpu2
    wait_for no_process_uses "$WORK/ssh_config"
    gpu2_is_remembered_as_read
}

@test "an outcome from before the clock was set back bars no later try" {
    try 0
    sed -i 's/"began_ms":/&9/' cache/gpufind/{outcomes,readings}/*
    lab_hook 1 'exit 9'
    try 3
    try 3 --cached
}

@test "--cached offers nothing of a host that has failed, or where I have claimed, since" {
    hosts gpu1 gpu2
    try 0
    try 0 claim gpu1
    lab_hook 2 'exit 9'
    try 3 gpu2
    try 3 --cached --json
    json '.hosts | map([.status, .last_seen.free_gpus])' '[["pending",4],["no-driver",4]]'
}

@test "--max-age does not trust a host whose name look-up has since hung" {
    ssh_lines 'Host moved' 'HostName moved.slow' "HostKeyAlias [$(lab_address 1)]:$LAB_PORT"
    hosts 'timeout = 1s' moved
    SLOW_DNS_ANSWER=$(lab_address 1) with_slow_dns try 0 -t 20
    with_slow_dns try 3
    with_slow_dns try 3 pick --max-age 1h
}

no_refresh_runs() {
    ! pgrep -x gpufind-refresh -a | grep -q "$WORK"
}

@test "the refresh leaves a host that has just failed alone for its interval" {
    hosts 'persist = 1h' 'interval = 1h' gpu1
    lab_hook 1 "[ \$file != table ] || echo >>$WORK/calls; exit 9"
    try 3
    for _ in 1 2 3; do
        try 3 --cached --summary
        wait_for no_refresh_runs
    done
    same "$(wc -l <calls)" 1
}

summary_is() {
    [ "$(gpufind --cached --summary)" = "$1" ]
}

@test "with persist, --cached starts a refresh in the background" {
    hosts 'persist = 1h' gpu1
    try 3 --cached --summary
    wait_for summary_is '4/4 GPUs free, best gpu1'
    local before
    before=$(logins sshd1)
    lab_gpus 1 "$RTX" 24576 9000:90 idle idle idle
    cp "$LAB/hosts/default/gpus.csv" "$(lab_folder 1)/"
    wait_for summary_is '3/4 GPUs free, best gpu1'
    same "$(logins sshd1)" "$before"
}
