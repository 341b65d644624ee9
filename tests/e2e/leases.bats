#!/usr/bin/env bats
# Claims and leases on hosts as they come: odd tools, wrong clocks, broken drivers, wiped folders.
# shellcheck disable=SC2016
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/sim/tools.bash
. "$SIM/tools.bash"

setup() {
    fresh_world
    lab_gpus 1 "$RTX" 24576 idle idle
    lab_gpus 2 "$RTX" 24576 idle idle
}

teardown() {
    lab_usual_tools
}

# states LETTERS: the first letter of each GPU's state.
states() {
    [ "$(gpufind --json | jq -r '[.hosts | sort_by(.name)[].gpus[].state[0:1]] | join("")')" = "$1" ]
}

# spawn_keeper: does as a job's wrapper does, with the hosts' tools, until the file "go" exists.
spawn_keeper() {
    cat "$ROOT"/src/claim/claim_{store,change,lease}.sh "$ROOT/src/source/claims/claims_clock.sh" - >keeper <<'END'
make_claim_dir "$PWD/claims"
with_time claims hold_claim job-1.claim 0 60 '"kind":"job","indices":["0"]}'
take_lease claims job-1.claim read_clock || exit
keep_lease "$PWD/claims" job-1.claim 60 "$$" &
touch kept
until [ -e go ] || [ ! -e keeper ]; do sleep 0.02; done
kill -s KILL "$!"
end_lease claims job-1.claim
touch ended
END
    lab_spawn env -u SSH_CONNECTION PATH="$LAB/bin:$PATH" sh keeper
}

start_keeper() {
    spawn_keeper
    wait_for test -e kept
}

# lease_is_right AHEAD: by a clock that far ahead, it began a moment ago and has most of a minute left.
lease_is_right() {
    readlink claims/job-1.claim | jq -e --argjson now $(($(date +%s) + $1)) \
        'select($now - .start | . >= -2 and . < 20) | .expires - $now | . > 40 and . <= 61' | grep -q true
}

@test "a lease comes back after a wipe, and follows each step of the clock" {
    start_keeper
    rm -r claims
    WAIT_TIMEOUT=8 wait_for lease_is_right 0
    same "$(stat -c %a claims)" 1777
    lab_clock 0 300
    WAIT_TIMEOUT=8 wait_for lease_is_right 300
    lab_clock 0 -7200
    rm claims/job-1.claim
    WAIT_TIMEOUT=8 wait_for lease_is_right -7200
    states cf
    touch go
    wait_for is_gone "$SPAWNED"
    same "$(ls -A claims)" ''
}

@test "a job that ends in the middle of a renewal leaves no lease" {
    local tool
    for tool in ln mv; do
        rm -f go kept ended late
        lab_tool $tool "[ -e kept ] || exec /usr/bin/$tool \"\$@\"
            touch go; until [ -e ended ]; do sleep 0.02; done; /usr/bin/$tool \"\$@\"; touch late"
        start_keeper
        rm claims/job-1.claim
        wait_for test -e late
        [ ! -L claims/job-1.claim ]
        lab_usual_tools
    done
}

@test "a lease that has lapsed is not taken up" {
    lab_tool readlink 'echo 16 >"${0%/*}/clock.here"; exec /usr/bin/readlink "$@"'
    lab_clock 0 0
    spawn_keeper
    wait_for is_gone "$SPAWNED"
    grep -q 16 "$LAB/bin/clock.here"
    [ ! -e kept ]
    same "$(ls -A claims)" ''
}

@test "a host whose clock is ahead leaves alone the claims of another that shares claim-dir" {
    hosts gpu1 gpu2
    lab_clock 2 180
    try 0 claim gpu1 --for 100s
    try 0 claim gpu2 -n 2 --for 100s
    states cfcc
    try 0 claims --json
    json '.claims | map((.end | fromdate) - now | . > 80 and . < 102)' '[true,true]'
    lab_clock 2 600
    try 0 claim gpu2
    states cfcf
    same "$(find claims -type l | wc -l)" 2
}

@test "claims and leases work with BusyBox" {
    lab_busybox
    try 0 claim --note $'a "b"\\ c'
    local id=${output%% *}
    ln -s $'{"version":1}\nroot\tforged.claim\t{"version":2,"indices":["1"]}' claims/newline.claim
    states cf
    try 0 extend "$id"
    try 0 claims --json
    json '.claims | map([.user, .note, (.end | fromdate) - (.start | fromdate)])' "[[\"$ME\",\"a \\\"b\\\"\\\\ c\",7200]]"
    try 1 claim -n 2
    try 0 release "$id"
    start_keeper
    rm -r claims
    wait_for states cf
    touch go
    wait_for states ff
}

@test "a flood of links hides no other claim" {
    try 0 claim
    local number padding
    printf -v padding '%03000d' 0
    for number in {1..80}; do ln -s "{\"version\":1,\"expires\":1,\"note\":\"$padding\"}" "claims/0$number.claim"; done
    states cf
    try 0 claim
    states cc
}

@test "tools that print garbage are named at once, and leave no claim" {
    try 0 claim
    lab_tool date 'echo %s'
    try 1 claim
    has "$stderr" "gpu1 0,1: its claims cannot be read: date \+%s printed '%s'"
    try 1 list
    has "$output" 'its claims cannot be read'
    lab_usual_tools
    lab_tool find 'echo nonsense'
    states cf
    lab_tool stat 'echo nonsense'
    try 1 claim
    has "$stderr" 'gpu1 0,1: its claims cannot be read: have its admin install GNU find'
    try 0 claims
    has "$stderr" 'gpu1: its claims cannot be read'
    lab_usual_tools
    lab_tool ln true
    try 3 claim
    has "$stderr" 'is not listed'
    same "$(find claims -type l | wc -l)" 1
}

@test "a full or read-only claim-dir is named as that" {
    lab_tool mkdir 'echo "mkdir: cannot create directory: Read-only file system" >&2; exit 1'
    try 3 claim
    has "$stderr" "\('Read-only file system'\); claim-dir is on a read-only"
    mkdir claims
    lab_tool ln 'echo "ln: failed to create symbolic link: No space left on device" >&2; exit 1'
    try 3 claim
    has "$stderr" 'claim-dir is full'
    lacks "$stderr" 1777
}

@test "claims on a host with a broken driver are listed once, extended and released" {
    hosts gpu1 gpu2
    try 0 claim gpu2
    try 0 claim gpu1
    local id=${output%% *}
    lab_hook 1 'exit 9'
    try 0 claims --json "other@gpu1"
    json '.claims | map(.id)' "[\"$id\"]"
    # As release 0.1.0 writes it.
    ln -s "$(readlink claims/*.claim | jq -c 'select(.made_on[0] == "gpu2") | del(.made_on)')" claims/old-1.claim
    try 0 claims --json
    json '.claims | map([.host, .flags])' '[["gpu2",[]],["gpu2",[]],["gpu1",["its GPUs cannot be read"]]]'
    rm claims/old-1.claim
    try 0 extend "$id" -H gpu1
    try 0 release --all -H gpu1
    same "$output" "released $id gpu1 0"
    same "$(find claims -type l | wc -l)" 1
}

@test "doctor warns of a private claim-dir and of KillUserProcesses" {
    mkdir -p root/{proc/{self,1},etc/systemd}
    hosts '[lab]' "system-root = $WORK/root" gpu1
    echo '20 1 8:1 / / rw - ext4 /dev/sda1 rw' | tee root/proc/1/mountinfo >root/proc/self/mountinfo
    echo '#KillUserProcesses=no' >root/etc/systemd/logind.conf
    try 0 doctor
    lacks "$output" warning
    echo '21 20 8:1 /tmp-inst/ann /tmp rw - ext4 /dev/sda1 rw' >>root/proc/self/mountinfo
    echo 'KillUserProcesses=yes' >>root/etc/systemd/logind.conf
    COLUMNS=300 try 0 doctor
    has "$output" "warning: claim-dir '$WORK/claims' is private"
    has "$output" 'warning: logind has KillUserProcesses=yes'
}

@test "jobs get indices only where CUDA's are nvidia-smi's" {
    local uuid=GPU-00000001-0000-4000-8000-000000000001 show=(printenv CUDA_VISIBLE_DEVICES GPUFIND_GPU_UUIDS) first
    lab_gpus 1 "$RTX" 24576 9000:90 idle
    try 0 run -- "${show[@]}"
    same "$output" $'1\n'$uuid
    try 0 pick --env
    has "$output" "^export CUDA_VISIBLE_DEVICES='$uuid'"
    try 0 pick --env --device-ids index
    has "$output" "^export CUDA_VISIBLE_DEVICES='1'"
    hosts 'device-ids = uuid' gpu1
    try 0 run -- "${show[@]}"
    same "$output" $uuid$'\n'$uuid

    hosts gpu1
    for first in mig lost error 9000:90:4194401:python:M+C; do
        lab_gpus 1 "$RTX" 24576 $first idle
        try 0 pick --env --device-ids index --allow-degraded
        has "$output" "^export CUDA_VISIBLE_DEVICES='$uuid'"
    done
    lab_gpus 1 "$RTX" 24576 9000:90 idle
    sed -i '0,/00000000:/s//00000001:/' "$(lab_folder 1)/table"
    try 0 pick --env --device-ids index
    has "$output" "^export CUDA_VISIBLE_DEVICES='$uuid'"
    lab_gpus 1 "$RTX" 24576 9000:90 idle
    mkdir -p root/tmp/nvidia-mps/control
    hosts '[lab]' "system-root = $WORK/root" gpu1
    try 0 pick --env --device-ids index
    has "$output" "^export CUDA_VISIBLE_DEVICES='$uuid'"
}
