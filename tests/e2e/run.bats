#!/usr/bin/env bats
# shellcheck disable=SC2016
# gpufind run.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

setup() {
    fresh_world
    lab_gpus 1 "$RTX" 24576 9000:90 idle idle
    UUID='GPU-00000001-0000-4000-8000-00000000000'
}

expires_after() {
    (($(readlink claims/*.claim | jq .expires) > $1))
}

no_claims() {
    [ -z "$(find "$WORK/claims" -type l)" ]
}

# bats test_tags=threads
@test "the job gets its devices, folder, streams and status, and its lease ends with it" {
    mkdir 'a folder'
    cd 'a folder'
    SECRET=leak KEPT='a  b' try 42 run -n 2 -e KEPT -e 'SET=$x' -- sh -c \
        'echo "$GPUFIND_HOST $CUDA_DEVICE_ORDER $GPUFIND_GPU_UUIDS|$PWD|$SECRET|$KEPT|$SET|$LC_ALL"; cat; echo trouble >&2; ls ../claims | wc -l; exit 42' <<<input
    same "$output" "gpu1 PCI_BUS_ID ${UUID}1,${UUID}2|$WORK/a folder||a  b|\$x|"$'\ninput\n1'
    same "$stderr" trouble
    no_claims
}

@test "arguments arrive byte for byte under every login shell, and noise stays off stdout" {
    mkdir -p "$LAB/noisy/.config/fish"
    echo 'printf Welcome' | tee "$LAB"/noisy/.{bashrc,zshenv,cshrc} >"$LAB/noisy/.config/fish/config.fish"
    local shell words=('' 'a  b' "it's" '"$HOME" `x` $(y) *' $'line\n  #break\n' '\\!' $'\xff\t' -n)
    printf '<%s>' "${words[@]}" >expected
    for shell in bash zsh tcsh fish; do
        gpufind run "$shell-user@gpu1" -- printf '<%s>' "${words[@]}" >got
        cmp expected got
    done
    head -c 3000000 /dev/urandom >sent
    gpufind run -- cat <sent >received
    cmp sent received
}

@test "its own failures are 124 and 125, before anything starts" {
    try 124 run -n 3 -- touch started
    try 125 run --chdir /no/such/folder -- touch "$WORK/started"
    has "$stderr" 'gpu1 has no folder /no/such/folder'
    try 124 run --nodes 2 -- touch started
    try 125 run touch started
    has "$stderr" "goes after '--'"
    try 125 run --json -- true
    try 125 run -e UNSET_HERE -- true
    try 0 run --dry-run -- touch started
    same "$output" 'gpu1 1'
    [ ! -e started ]
    no_claims
    run -127 gpufind run -- no-such-program
    try 255 run -- sh -c 'exit 255'
}

@test "no variable of the user's collides with the wrapper's" {
    every_script_word
    try 0 run "${WORDS[@]}" -- env
    same "$(grep -c '=mine$' <<<"$output")" $((${#WORDS[@]} / 2))
    try 0 run --detach "${WORDS[@]}" -- sh -c 'env >seen.new && mv seen.new seen'
    wait_for test -e seen
    same "$(grep -c '=mine$' seen)" $((${#WORDS[@]} / 2))
    wait_for no_claims
    try 0 run -e GPUFIND_HOST=mine -- printenv GPUFIND_HOST
    same "$output" gpu1
    has "$stderr" 'GPUFIND_HOST'
}

@test "an active Python environment gets a hint" {
    VIRTUAL_ENV=/venv try 0 run -- true
    has "$stderr" '/venv is active here.*-e PATH'
    VIRTUAL_ENV=/venv try 0 run -e PATH -- true
    same "$stderr" ''
}

@test "Ctrl-C ends the remote job, and so does the client's death" {
    local signal client
    for signal in INT KILL; do
        rm -f pid
        env --default-signal "$GPUFIND" -F ssh_config run -- sh -c 'echo $$ >pid; exec sleep 600' 3>&- &
        client=$!
        wait_for test -s pid
        kill -"$signal" "$client"
        ends_with $((128 + $(kill -l "$signal"))) "$client"
        wait_for is_gone "$(cat pid)"
        wait_for no_claims
    done
}

@test "on a terminal the job has one, here and on a host" {
    local host
    for host in gpu1 localhost; do
        PATH=$LAB/bin:$PATH SIM_LAB=$LAB SIM_ADDRESS=default terminal 100 24 "gpufind run $host -- env PS1=ready: bash --norc"
        see ready:
        press 'echo "$(tty) on $GPUFIND_HOST $(stty size)"; sleep 600' Enter
        see "^/dev/pts/[0-9]+ on $host 24 100"
        press C-c
        see '\^C'
        press 'exit 3' Enter
        see 'ended with 3'
        close_terminal
    done
    no_claims
}

@test "--claim runs on my claim, which stays" {
    try 0 claim gpu1 --devices 2
    local id=${output%% *}
    try 124 run -n 2 -- true
    try 0 run --claim "$id" -- printenv GPUFIND_GPU_UUIDS
    same "$output" "${UUID}2"
    try 0 claims --json
    json '[.claims[].id]' "[\"$id\"]"
}

@test "--wait runs when a GPU comes free, also through a bastion and a ControlMaster" {
    ssh_lines 'Host gpu1' 'ProxyJump gpu2' "ControlPath $WORK/master"
    try 0 claim -n 2
    lab_hook 1 "touch $WORK/asked"
    gpufind run --wait=1m -- echo ran >got 3>&- &
    local client=$!
    wait_for test -e asked
    try 0 release --all
    wait "$client"
    same "$(cat got)" ran
    lab_spawn ssh -F ssh_config -MN gpu1
    wait_for test -S master
    try 0 run -- echo again
    same "$output" again
}

@test "--detach leaves it running, renews its lease past any limit, and says how to stop it" {
    hosts 'max-claim-time = 1s' gpu1
    try 0 run --detach -- sh -c 'echo "hello $$"; exec sleep 600'
    local printed=$output first
    has "$printed" "^follow: gpufind logs -F $WORK/ssh_config -f [0-9a-f]{8}$"
    wait_for grep -q ^hello gpufind-logs/*.log
    first=$(readlink claims/*.claim | jq .expires)
    WAIT_TIMEOUT=40 wait_for expires_after "$first"
    eval "$(sed -n "s|^stop: gpufind|$GPUFIND|p" <<<"$printed")"
    is_gone "$(sed -n 's/^hello //p' gpufind-logs/*.log)"
    no_claims
}
