#!/usr/bin/env bats
# Remembered results.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# bats test_tags=threads
@test "--max-age asks only the hosts without a young reading, and judges anew" {
    lab_gpus 1 "$RTX" 24576 500:0
    try 0
    local before
    before=$(logins sshd1)
    try 1 --max-age 1h --mem-threshold 400
    same "$(logins sshd1)" "$before"
    try 0 --max-age 1h gpu1 gpu2
    same "$(logins sshd1)" $((before + 1))
    try 0 --max-age 1ms
    same "$(logins sshd1)" $((before + 2))
    same "$(find cache -perm /077)" ''
}

@test "a reading belongs to the place, not to the name" {
    lab_gpus 2 "$RTX" 24576 9000:0
    try 0
    ssh_lines 'Host gpu1' "HostName $(lab_address 2)" 'Host renamed' "HostName $(lab_address 1)"
    try 1 --max-age 1h
    try 0 pick -v --max-age 1h renamed
    same "$output" 'renamed 0'
    has "$stderr" 'renamed: remembered'
}

@test "a host that stops answering shows what it had, and offers nothing" {
    try 0
    lab_hook 1 'exit 9'
    try 3
    has "$output" 'no-driver: .*\(last seen [0-9]+s ago, 4/4 free\)'
    try 3 --json --max-age 1h
    json '.hosts[0] | [.free_gpus, .gpus, .last_seen.free_gpus]' '[0,[],4]'
}

@test "a damaged, foreign or unwritable cache costs only the cache" {
    try 0
    lab_gpus 1 "$RTX" 24576 9000:0
    sed -i 's/"version":[0-9]*/"version":99/' cache/gpufind/readings/*
    try 1 --max-age 1h
    truncate -s 200 cache/gpufind/*/*
    try 1 --max-age 1h
    rm -r cache
    touch cache
    try 1 --max-age 1h
    same "$stderr" ''
}

@test "several gpufinds share the cache" {
    local pids=() pid
    for _ in {1..10}; do
        gpufind -q --max-age 20ms 'gpu[1-4]' 3>&- &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    has "$(gpufind --cached --summary 'gpu[1-4]')" '^16/16 '
}
