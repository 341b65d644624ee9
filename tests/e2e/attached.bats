#!/usr/bin/env bats
# An attached job or shell uses the connection that gpufind has, or the one that persist keeps.
# shellcheck disable=SC2016,SC2154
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
    LOGINS=$(logins sshd1)
}

teardown() {
    lab_usual_tools
    close_terminal
    release_jobs
    disconnect
    rm -f "$LAB/home/.bashrc"
}

new_logins() {
    same $(($(logins sshd1) - LOGINS)) "$1"
}

# in_background INPUT OUTPUT ARGUMENT...: sets $CLIENT.
in_background() {
    env --default-signal "$GPUFIND" -F ssh_config "${@:3}" <"$1" >"$2" 2>errors 3>&- &
    CLIENT=$!
}

# The sshd of the connection whose reading ran last is the parent of the leader of that reading's group.
note_sshd() {
    lab_hook 1 'ps -o ppid= -p $(ps -o pgid= -p $$) | xargs >'"$WORK/sshd"
}

@test "one login carries the reading and the job, by libssh or ssh, and in bash or BusyBox" {
    local job=(sh -c 'cat; echo "$LC_MINE" >&2; exit 7') way
    head -c 3000000 /dev/urandom >sent
    ssh_lines 'SendEnv LANG LC_*'
    for way in libssh:dash openssh:dash libssh:bash libssh:busybox; do
        [ ${way#*:} != bash ] || ln -s "$BASH" "$LAB/bin/sh"
        [ ${way#*:} != busybox ] || { lab_usual_tools && lab_busybox; }
        LC_MINE="it's C" in_background sent received run --transport ${way%:*} -- "${job[@]}"
        ends_with 7 "$CLIENT"
        cmp sent received
        [ ${way%:*} = openssh ] || same "$(cat errors)" "it's C" # this sshd takes none from ssh
    done
    new_logins 4
}

@test "on a terminal, one login gives the job its size, keys and type, and the terminal is restored" {
    terminal 100 24 "stty erase ^H susp undef; stty -g >before; gpufind run -- env PS1=ready: bash --norc; stty -g >after"
    see ready:
    press 'echo "$TERM $(stty -a | grep -oE "\<(erase|susp) = [^;]*" | xargs)"' Enter
    see '^(tmux|screen).* erase = \^H susp = <undef>'
    tmux -S tmux resize-window -x 90 -y 30
    press 'until [ "$(stty size)" = "30 90" ]; do sleep 0.1; done; echo re""sized' Enter
    see ^resized
    press exit Enter
    see 'ended with'
    cmp before after
    new_logins 1
}

@test "shell logs in once to start, and once to return" {
    terminal 100 24 'gpufind shell --name dev; echo "left with $?"; gpufind shell dev'
    see '\[.*\]'
    new_logins 1
    press C-b d
    wait_for eval '(($(logins sshd1) - LOGINS == 2))'
    wait_for screen_lacks 'left with'
    press exit Enter
    see 'ended with 0'
    new_logins 2
}

@test "a forwarded agent, and a host without script or GNU's dd, get a login of their own" {
    lab_spawn ssh-agent -D -a "$WORK/agent"
    wait_for test -S agent
    ssh_lines 'ForwardAgent yes'
    SSH_AUTH_SOCK=$WORK/agent try 0 run -- sh -c 'test -S "$SSH_AUTH_SOCK"'
    new_logins 2
    ssh_lines
    lab_tool script 'exit 1'
    terminal 100 24 'gpufind run -- tty'
    see '^/dev/pts/'
    see 'ended with 0'
    lab_tool dd 'exit 1'
    try 0 run -- cat <<<piped
    same "$output" piped
    new_logins 6
}

@test "Ctrl-C reaches a job that reads none of its input, and whose output nobody reads" {
    mkfifo pager
    exec 8<>pager
    in_background /dev/zero pager run -- sh -c 'trap "touch told; exit 9" INT; echo $$ >pid; cat /dev/zero; sleep 600'
    wait_for eval '[ -s pid ] && grep -qs pipe_write "/proc/$(pgrep -P "$(cat pid)" -x cat)/wchan"'
    kill -INT "$CLIENT"
    wait_for test -e told
    cat pager >/dev/null 8>&- 3>&- &
    ends_with 9 "$CLIENT"
    exec 8>&-
    new_logins 1
}

@test "output that cannot be written is no success, but errors may go unread" {
    same "$(gpufind run -- sh -c 'seq 300000 >&2; echo finished' 2> >(head -n 1 >/dev/null))" finished
    in_background /dev/null /dev/full run -- echo result
    ends_with 141 "$CLIENT"
    has "$(cat errors)" 'cannot write the output \(No space left'
}

@test "input is never taken for commands, whether it is left unread or its reader is killed" {
    hosts 'persist = 1h' gpu1
    yes "touch $WORK/obeyed" | head -n 200000 >commands
    try 0 run -- true <commands
    try 0 run -- head -n 1 <commands
    new_logins 1
    lab_tool dd '[ "$1" = bs=1 ] || kill -s KILL 0'
    run gpufind run -- sleep 600 <commands
    has "$status" '^(125|255)$' # before or after the wrapper has greeted
    wait_for no_claims
    [ ! -e obeyed ]
}

@test "a connection that is cut or falls silent ends the call with 255, and then the job" {
    local signal
    ssh_lines 'ServerAliveInterval 1' 'ServerAliveCountMax 1'
    note_sshd
    for signal in KILL STOP; do
        rm -f pid
        in_background /dev/null /dev/null run -- sh -c 'echo $$ >pid; exec sleep 600'
        wait_for test -s pid
        kill -s "$signal" "$(cat sshd)"
        ends_with 255 "$CLIENT"
        has "$(cat errors)" 'the connection to gpu1 was lost'
        [ $signal = KILL ] || kill -s CONT "$(cat sshd)"
        wait_for is_gone "$(cat pid)"
        wait_for no_claims
    done
}

# bats test_tags=threads
@test "with persist, jobs need no login, and leave each other nothing" {
    hosts 'persist = 1h' gpu1
    head -c 3000000 /dev/urandom >sent
    gpufind run -e ONLY=first -- cat <sent >received
    cmp sent received
    try 3 run -- sh -c 'echo "out$ONLY"; echo errors >&2; exit 3'
    same "$output|$stderr" 'out|errors'
    terminal 100 24 'gpufind run -- tty'
    see 'ended with 0'
    try 0 --summary
    same "$output" '4/4 GPUs free, best gpu1'
    new_logins 1
}

@test "with persist, a job gets the start-up files and the SendEnv of now" {
    hosts 'persist = 1h' gpu1
    try 1 run -- printenv ADDED
    echo 'export ADDED=yes' >"$LAB/home/.bashrc"
    try 0 run -- printenv ADDED
    rm "$LAB/home/.bashrc"
    ssh_lines 'SendEnv SEED'
    SEED=1 try 0 --summary
    LOGINS=$(logins sshd1)
    SEED=2 try 0 run -- true
    new_logins 1
    lab_sshd accepting "ListenAddress $(lab_address 1):$((LAB_PORT + 1))" 'AcceptEnv LC_*'
    ssh_lines 'SendEnv LC_*' "Port $((LAB_PORT + 1))" "HostKeyAlias [$(lab_address 1)]:$LAB_PORT"
    LC_MINE=1 try 0 run --transport openssh -- true
    LC_MINE=2 try 0 run --transport openssh -- printenv LC_MINE
    same "$output" 2
}

@test "disconnect spares a job on a kept connection, and a killed client frees its GPU" {
    hosts 'persist = 1h' gpu1
    in_background /dev/null /dev/null run -- sh -c 'echo $$ >pid; exec sleep 600'
    wait_for test -s pid
    kill -KILL "$CLIENT"
    wait_for is_gone "$(cat pid)"
    wait_for no_claims

    in_background /dev/null said run -- sh hold 4
    wait_for grep -q holding said
    local daemon
    daemon=$(find gpufind -name '*.pid' | sed 's/.*-\([0-9]*\)\.pid/\1/')
    try 0 disconnect
    has "$stderr" closed
    touch go
    ends_with 4 "$CLIENT"
    wait_for is_gone "$daemon"
}
