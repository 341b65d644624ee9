#!/usr/bin/env bats
# gpufind shell, with a real sshd and tmux. The test's terminal is a tmux too, as a user's may be.
# shellcheck disable=SC2016,SC2154
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/e2e/job_helpers.bash
. "$BATS_TEST_DIRNAME/job_helpers.bash"
# shellcheck source=tests/sim/tools.bash
. "$SIM/tools.bash"
# shellcheck source=tests/sim/slurm.bash
. "$SIM/slurm.bash"

setup_file() {
    lab_start 2
}

# `sh report NAME` writes what a program in the shell gets.
setup() {
    fresh_job_world
    lab_gpus 1 "$RTX" 24576 idle idle
    hosts 'device-ids = index' gpu1
    echo 'echo "$CUDA_VISIBLE_DEVICES|$PWD|${GIVEN-}|${PATH%%:*}|${LOGIN-}" >"$1.new"; mv "$1.new" "$1"' >report
}

teardown() {
    local id
    lab_usual_tools
    close_terminal
    touch go
    for id in $(gpufind jobs --json | jq -r '.jobs[] | select(.ended == null) | .id'); do gpufind -q kill "$id"; done
    find "$LAB/home" "$LAB/noisy" -mindepth 1 -delete
}

# reports NAME REGEX
reports() {
    press "sh report $1" Enter
    wait_for test -e "$1" || fail "$(screen)"
    has "$(cat "$1")" "$2"
}

# open ARGUMENTS: opens a shell, and waits for tmux's status line.
open() {
    terminal 150 24 "gpufind shell $1"
    see '^\[[0-9a-f]{8}\] ?0:'
}

# sshd_of PID: the nearest sshd above it.
sshd_of() {
    if [[ $(ps -o comm= -p "$1") == sshd* ]]; then echo "$1"; else sshd_of "$(ps -o ppid= -p "$1" | xargs)"; fi
}

id_of() {
    gpufind jobs --json | jq -r --arg name "$1" '.jobs[] | select(.name == $name) | .id'
}

# sleeps NAME: starts a process in the shell, and notes its id.
sleeps() {
    press "sh -c 'echo \$\$ >$1.pid; exec sleep 600' &" Enter
    wait_for test -s "$1.pid"
}

@test "a shell outlives a detach, its terminal and its connection, and exit ends it" {
    open '-n 2 --name dev'
    reports first "^0,1\|$WORK\|"
    press 'MARK=kept; echo "set $MARK"' Enter
    see 'set kept'
    press C-b d
    see 'goes on; to return: gpufind shell .*[0-9a-f]{8}'
    see 'ended with 0'
    close_terminal
    try 0 jobs --json
    json '.jobs[0] | [.state, .command]' '["running","shell"]'

    open dev
    close_terminal
    open dev
    press 'echo "client $(tmux display -p "#{client_pid}")"' Enter
    see '^client [0-9]+'
    kill -KILL "$(sshd_of "$(screen | sed -n 's/^client //p')")"
    see 'the connection failed; to return: gpufind shell'
    same "$(tmux -S tmux display -p '#{alternate_on}')" 0
    close_terminal

    mkdir elsewhere
    terminal 150 24 "cd elsewhere; XDG_CACHE_HOME=\$PWD XDG_STATE_HOME=\$PWD TERM=unheard-of gpufind shell dev"
    see '^\[[0-9a-f]{8}\] ?0:'
    press 'echo "mark $MARK"' Enter
    see 'mark kept'
    press exit Enter
    see 'has ended'
    see 'ended with 0'
    no_claims
    try 0 wait dev
    run ! compgen -G "/tmp/gpufind-shell-$(id_of dev)-*"
    try 124 shell dev
    has "$stderr" 'has ended'
}

@test "start-up files and tmux.conf move no window off its GPUs, folder and setup" {
    local home=$LAB/noisy shell
    echo 'export CUDA_VISIBLE_DEVICES=7 GIVEN=no PATH=/usr/bin:/bin LOGIN=read; cd /; [ -n "$TMUX" ] || exit' |
        tee "$home/.bash_profile" "$home/.zlogin" >"$LAB/home/.profile"
    printf '%s\n' 'setenv CUDA_VISIBLE_DEVICES 7' 'setenv LOGIN read' 'cd /' >"$home/.login"
    mkdir -p "$home/.config/fish"
    echo 'if status is-login; set -gx CUDA_VISIBLE_DEVICES 7; set -gx LOGIN read; cd /; end' >"$home/.config/fish/config.fish"
    printf '%s\n' 'set -g default-command bash' 'setenv -g CUDA_VISIBLE_DEVICES 6' 'set -g remain-on-exit on' \
        'set -s exit-empty off' 'new-session -d -s mine' 'set -g destroy-unattached on' \
        'set -ga update-environment CUDA_VISIBLE_DEVICES' | tee "$home/.tmux.conf" >"$LAB/home/.tmux.conf"
    project 'setup = export PATH=/from/setup:$PATH'
    export GIVEN="it's \"\$HOME\"! \\ é"
    for shell in bash-user zsh-user tcsh-user fish-user other; do
        ssh_lines 'Host gpu1' "User $shell"
        open "-e GIVEN --name $shell"
        reports $shell .
        same "$(cat $shell)" "0|$WORK|$GIVEN|/from/setup|read"
        press C-b c
        see ' 1:'
        reports $shell.window "^0\|$WORK\|it.*/from/setup\|read"
        press "tmux split-window 'sh report $shell.pane'" Enter
        wait_for test -e $shell.pane
        has "$(cat $shell.pane)" '^0\|'
        press exit Enter
        wait_for screen_lacks ' 1:'
        press exit Enter
        see 'has ended'
        close_terminal
    done
}

@test "a login that goes on in zsh keeps its GPUs" {
    echo 'exec zsh' >"$LAB/home/.bash_profile"
    echo 'export CUDA_VISIBLE_DEVICES=7 LOGIN=zsh' >"$LAB/home/.zshrc"
    open ''
    reports zsh '^0\|.*zsh$'
}

@test "kill and the time limit end the shell's tmux, and spare one that was started in it" {
    open '--name dev'
    press "nohup sh -c 'echo \$\$ >own.pid; exec sleep 600' >/dev/null 2>&1 & disown" Enter
    press "tmux -S mine -f /dev/null new -d 'echo \$\$ >other.pid; exec sh hold'" Enter
    wait_for test -s own.pid -a -s other.pid
    try 0 kill dev
    see 'ended with 143'
    is_gone "$(cat own.pid)"
    run ! is_gone "$(cat other.pid)"
    no_claims
    close_terminal

    open '--time 4s'
    see 'stopped by its time limit'
    see 'ended with 143'
    no_claims
}

@test "the socket is private, and survives a cleaner of /tmp" {
    try 0 shell --json --name dev
    json '.jobs[0].state' '"running"'
    local folder pattern
    pattern="/tmp/gpufind-shell-$(jq -r .id <<<"$output")-*"
    wait_for compgen -G "$pattern/ready"
    folder=$(compgen -G "$pattern")
    same "$(stat -c %a "$folder")" 700
    rm -r "$folder"
    open dev
    press C-b c
    see ' 1:'
    reports window '^0\|'
}

@test "a shell waits in line, takes a claim's GPUs, and has the code of --sync" {
    start_job -n 2 -- sh hold
    terminal 150 24 'gpufind shell --wait --name dev gpu1'
    wait_for eval 'gpufind queue | grep -q shell'
    touch go
    see '^\[[0-9a-f]{8}\] ?0:'
    try 0 kill dev
    close_terminal

    mkdir code && cp report code
    local claim
    claim=$(gpufind claim gpu1 --devices 1 | cut -d' ' -f1)
    terminal 150 24 "cd code; gpufind shell --claim $claim --sync"
    see '^\[[0-9a-f]{8}\] ?0:'
    press "sh report $WORK/synced" Enter
    wait_for test -e synced
    has "$(cat synced)" '^1\|.*/snapshots/'
}

@test "a second shell has a job's folder, variables and GPUs, and ends with it" {
    echo '[ -n "$TMUX" ] || exec true; export CUDA_VISIBLE_DEVICES=7' >"$LAB/home/.bash_profile"
    start_job --name first -- sh hold
    start_job --name train -e GIVEN=yes --setup 'export PATH=/from/setup:$PATH' -- sh hold
    terminal 150 24 'cd /; gpufind shell train'
    see 'a second shell'
    reports second "^1\|$WORK\|yes\|/from/setup\|"
    press exit Enter
    see 'goes on'
    close_terminal

    terminal 150 24 'gpufind shell train'
    see 'a second shell'
    sleeps killed
    try 0 kill train
    is_gone "$(cat killed.pid)"
    see 'ended with 143'
    close_terminal

    terminal 150 24 'gpufind shell first'
    see 'a second shell'
    press 'echo $$ >idle.pid' Enter
    wait_for test -s idle.pid
    touch go
    try 0 wait first
    see 'has ended'
    is_gone "$(cat idle.pid)"
}

@test "a job on several hosts is entered on its first, or on the one of -H" {
    hosts gpu1 gpu2
    start_job --name wide --nodes 2 -- sh hold
    local host
    for host in gpu1 gpu2; do
        terminal 150 24 "gpufind shell -H $host wide"
        see 'a second shell'
        press 'echo "on $GPUFIND_HOST"' Enter
        see "on $host"
        close_terminal
    done
}

@test "a host without tmux gives a plain shell, which ends with exit or its terminal" {
    lab_tool tmux 'exit 127'
    terminal 150 24 'gpufind shell'
    see 'no tmux, so this is a plain shell'
    reports plain '^0\|'
    press exit Enter
    see 'has ended'
    no_claims
    close_terminal
    terminal 150 24 'gpufind shell'
    see 'no tmux'
    reports again '^0\|'
    close_terminal
    wait_for no_claims
}

@test "a shell on this machine works inside the user's own tmux" {
    hosts 'device-ids = index' localhost
    mkdir home
    terminal 150 24 "HOME=$WORK/home SHELL=/bin/bash SIM_LAB=$LAB SSH_CONNECTION='a b $(lab_address 1) d' PATH=\$PATH:$LAB/bin gpufind shell"
    see '^\[[0-9a-f]{8}\] ?0:'
    reports local '^0\|'
    press exit Enter
    see 'has ended'
}

@test "what cannot have a shell is refused, and a setup that fails is shown" {
    try 125 shell
    has "$stderr" 'needs a terminal'
    try 125 shell --slurm
    has "$stderr" 'run .*--slurm -- bash'
    try 125 shell --nodes 2
    try 125 shell -- python train.py
    has "$stderr" 'takes no command'
    try 125 shell nonesuch
    has "$stderr" "no job.*nonesuch"
    no_claims
    terminal 150 24 "gpufind shell --setup 'echo no such environment; false'"
    see 'no such environment'
    see 'ended with 125'
    start_job -n 2 -- sh hold
    start_job --wait --name later -- true
    try 124 shell later
    has "$stderr" 'has not started'
}

@test "the recipe for VS Code gives a login's children the GPUs of a claim" {
    local claim
    claim=$(gpufind claim gpu1 --devices 1 | cut -d' ' -f1)
    terminal 80 24 true
    sed -n '/^## VS Code/,/^```$/p' "$ROOT/docs/jobs.md" | grep '^gpufind run' >recipe
    id=$claim PATH=$WORK/bin:$PATH bash recipe
    # VS Code reads NAME=VALUE lines.
    same "$(ssh -F ssh_config gpu1 "cd $WORK && env \$(cat .env.gpu) printenv CUDA_VISIBLE_DEVICES")" 1
}

@test "a job under Slurm is refused, with the command that leads into it" {
    slurm_start
    hosts '[slurm campus]' 'login = gpu1'
    start_job --slurm --name queued -- sh hold
    try 0 wait --started queued
    try 125 shell queued
    has "$stderr" 'srun --jobid [0-9_]+ --overlap --pty bash'
}

@test "--port leads to a server in the shell" {
    local port=$((LAB_PORT + 8))
    terminal 150 24 "gpufind shell --port $port 2>said"
    see '^\[[0-9a-f]{8}\] ?0:'
    press "python3 -m http.server -b 127.0.0.1 $port" Enter
    wait_for curl -fs --noproxy '*' -o fetched "$(grep -Eo 'http://[^ ]+' said | head -n 1)/report"
    cmp fetched report
}

@test "--devices names the GPUs of a new shell" {
    open '--devices 1 gpu1'
    reports named '^1\|'
}
