#!/usr/bin/env bats
# Unusual servers and logins, each beside the real ssh, and the cost of a login that fails.
# shellcheck source=tests/e2e/reach.bash
. "$BATS_TEST_DIRNAME/reach.bash"

setup_file() {
    lab_start 2
    local name
    for name in second wrong{1..6}; do lab_keygen "$name"; done
    ssh-keygen -q -t ed25519 -a 1 -N 'open sesame' -C '' -f "$LAB/locked"
    cat "$LAB"/{second,locked}.pub >>"$LAB/authorized_keys"
    for name in open asked; do echo "$name:x:$(id -u):$(id -g)::$LAB/home:/bin/sh"; done >>"$LAB/passwd"
    printf '%s\n' 'open::19000:0:99999:7:::' 'asked:*:19000:0:99999:7:::' >>"$LAB/shadow"
}

# server N LINE...: starts an sshd for this test, and makes gpu1 its name. See ssh_lines and only_keys.
server() {
    lab_sshd "server$1" "ListenAddress $(lab_address "$1"):$LAB_PORT" 'PermitRootLogin yes' "${@:2}"
    SERVER=("HostName $(lab_address "$1")" "HostKeyAlias $ENTRY")
    ssh_lines "${SERVER[@]}"
}

connections() {
    grep -c '^Connection from' "$LAB/$1.log" || true
}

# wrong_keys COMMAND...: runs it, and prints how many keys the lab's first sshd refused meanwhile.
wrong_keys() {
    local before
    before=$(grep -c '^Failed publickey' "$LAB/sshd1.log" || true)
    "$@" >/dev/null || return
    echo $(($(grep -c '^Failed publickey' "$LAB/sshd1.log") - before))
}

# offers_as_ssh COUNT: ssh and gpufind both get in after that many wrong keys.
offers_as_ssh() {
    same "$(wrong_keys ssh -F ssh_config -o BatchMode=yes gpu1 true)" "$1"
    same "$(wrong_keys gpufind --transport libssh)" "$1"
}

# bats test_tags=threads
@test "a key that is both in a file and in the agent is offered once, in ssh's order" {
    start_agent wrong{1..3} second
    only_keys wrong{1..3}
    offers_as_ssh 3
    only_keys wrong3 wrong4
    offers_as_ssh 3
    cp "$LAB/second.pub" only.pub
    only_keys wrong2 -- "IdentityFile $WORK/only.pub"
    offers_as_ssh 1
    ssh-add -q -d only.pub
    only_keys wrong2 key -- 'IdentitiesOnly yes'
    offers_as_ssh 1
}

# bats test_tags=threads
@test "two keys from the agent satisfy a host that wants two" {
    start_agent key second
    only_keys wrong1 -- 'User twofactor'
    # libssh 0.10 leaks its first listing of the agent's keys when a session asks for a second.
    ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 agrees in libssh
}

@test "keyboard-interactive is followed up to a real prompt, which is never answered" {
    cc -D_GNU_SOURCE -shared -fPIC -o pam.so "$SIM/private_pam.c" -ldl
    mkdir -p "$LAB/pam.d"
    printf '%s\n' 'auth required pam_permit.so' 'auth sufficient pam_succeed_if.so quiet user != asked' \
        "auth required pam_exec.so expose_authtok /usr/bin/touch $WORK/answered" \
        'account required pam_permit.so' 'session required pam_permit.so' >"$LAB/pam.d/sshd"
    LAB_PRELOAD=$WORK/pam.so server 10 'UsePAM yes' 'KbdInteractiveAuthentication yes' \
        'AuthenticationMethods publickey,keyboard-interactive'
    ssh -F ssh_config gpu1 true
    local transport
    for transport in libssh openssh; do
        try 0 --transport $transport
        try 3 --transport $transport asked@gpu1
        has "$output" 'auth: it wants a password or second factor'
    done
    try 0 run -- echo started
    same "$output" started
    [ ! -e answered ]
    SSH_ASKPASS=/bin/echo SSH_ASKPASS_REQUIRE=force ssh -F ssh_config asked@gpu1 true || true
    [ -e answered ]
    ssh_lines "${SERVER[@]}" 'KbdInteractiveAuthentication no'
    agrees out libssh
}

@test "an account that needs no key is reached whatever keys the user has" {
    server 11 'PasswordAuthentication yes' 'PermitEmptyPasswords yes' 'AuthorizedKeysFile none'
    only_keys wrong{1..6} -- "${SERVER[@]}" 'User open'
    agrees in libssh
    only_keys wrong1 -- "${SERVER[@]}" 'User open'
    agrees in libssh
    only_keys locked -- "${SERVER[@]}" 'User open'
    agrees in libssh
    try 0 --transport openssh
}

@test "a host key of a type that libssh lacks is left to ssh" {
    lab_keygen dsa_host '' dsa || skip 'this OpenSSH has no DSA keys, the only such type that a test can make'
    server 12 "HostKey $LAB/dsa_host" 'HostKeyAlgorithms +ssh-dss'
    ssh_lines "${SERVER[@]}" "UserKnownHostsFile $WORK/known" 'HostKeyAlgorithms ssh-dss,ssh-ed25519'
    lab_host_key "$ENTRY" dsa_host >known
    agrees in 'openssh because of a type of host key'
}

@test "a damaged known_hosts line is skipped, and hides no other line" {
    ssh_lines "UserKnownHostsFile $WORK/known" 'StrictHostKeyChecking accept-new'
    local line cut
    line=$(lab_host_key "$ENTRY")
    for cut in 1 8; do
        printf %s "${line:0:-cut}" >known
        agrees in libssh
        same "$(tail -n 1 known)" "$line"
    done
    echo "${line/ssh-ed25519/ssh-rsa}" >known
    agrees in libssh
    { lab_host_key "$ENTRY" wrong1 && echo "${line:0:-8}"; } >known
    agrees out libssh
    has "$output" CHANGED
}

@test "run works through a ControlMaster whose host allows one session" {
    server 13 'MaxSessions 1'
    ssh_lines "${SERVER[@]}" 'User twofactor' "ControlPath $WORK/master"
    lab_spawn ssh -F ssh_config -MN -i "$LAB/second" gpu1
    wait_for test -S master
    agrees in 'openssh because of a live ControlMaster'
    try 0 run -- echo started
    same "$output" started
    same "$(connections server13)" 1
    "$GPUFIND" -F ssh_config run -- sh -c "echo \$\$ >$WORK/job; exec sleep 30" 2>errors 3>&- &
    local finder=$!
    wait_for test -s job
    try 3
    has "$output" 'no further session \(MaxSessions\)'
    kill "$finder"
    ends_with 143 "$finder"
    is_gone "$(cat job)"
    # A forwarded agent takes the only session for itself, and leaves none for signals.
    rm job
    sed -i '1i ForwardAgent yes' ssh_config
    "$GPUFIND" -F ssh_config run -- sh -c "echo \$\$ >$WORK/job; exec sleep 30" 2>errors 3>&- &
    finder=$!
    wait_for test -s job
    kill "$finder"
    ends_with 143 "$finder"
    has "$(cat errors)" 'the signal did not reach the job; .*gpufind kill .*[0-9a-f]{8}$'
    wait_for is_gone "$(cat job)"
}

# bats test_tags=threads
@test "in watch, r takes up changed settings, key files and agent keys" {
    start_agent
    install -m 600 "$LAB/wrong1" mine
    only_keys -- "IdentityFile $WORK/mine" 'User nobody-here'
    terminal 120 24 'gpufind watch'
    see 'login as nobody-here refused'
    only_keys -- "IdentityFile $WORK/mine"
    press r
    see "login as $ME refused"
    cat "$LAB/key" >mine
    ssh -F ssh_config gpu1 true
    press r
    see '4 of 4 GPUs free'
    only_keys key -- 'User twofactor'
    press r
    see 'gpu1 .* auth'
    ssh-add -q - <"$LAB/second"
    press r
    see '4 of 4 GPUs free'
}

@test "neither a host nor a bastion is dialled while the only key is locked" {
    only_keys locked -- 'Host far' "IdentityFile $LAB/key" 'ProxyJump gpu2'
    local before transport
    before=$(connections sshd1)
    for transport in libssh openssh; do
        try 3 --transport $transport gpu1 far </dev/null
        has "$output" "gpu1 +auth: .*ssh-add $LAB/locked"
        has "$output" "far +auth: bastion gpu2: .*ssh-add $LAB/locked"
    done
    terminal 100 24 gpufind
    see 'Enter passphrase'
    same "$(connections sshd1)" "$before"
    press 'open sesame' Enter
    see '4 of 4 GPUs free'
}

@test "of several locked keys, the one that the host accepts is asked for, after one try" {
    ssh-keygen -q -t ed25519 -a 1 -N another -f "$LAB/locked_wrong"
    only_keys locked_wrong locked
    local before
    before=$(connections sshd1)
    terminal 100 24 'gpufind; echo again; gpufind'
    see "passphrase for key '$LAB/locked'"
    press Enter
    wait_for eval "screen | grep -A 9 ^again | grep -q 'Enter passphrase'"
    same $(($(connections sshd1) - before)) 1
    press 'open sesame' Enter
    see '4 of 4 GPUs free'
}

@test "a refusal is remembered briefly, but not past a remedy or by doctor" {
    server 14 "AuthorizedKeysFile $WORK/authorized"
    local transport
    for transport in openssh libssh; do
        try 3 --transport $transport
        try 3 --transport $transport
        has "$output" 'auth: login as .* refused; .*as of [0-9]+s ago'
    done
    same "$(connections server14)" 2
    local record=("$XDG_CACHE_HOME"/gpufind/refused/*) change
    for change in '.time -= 10.5' '.version = 2'; do
        jq -c "$change" "${record[0]}" >edited
        mv edited "${record[0]}"
        try 3
        lacks "$output" 'as of'
    done
    cp "$LAB/second.pub" authorized
    start_agent second
    try 0
    unset SSH_AUTH_SOCK
    try 3
    cp "$LAB/key.pub" authorized
    try 0 doctor
    try 0
}

@test "a host that turns connections away is named as such" {
    server 15 'MaxStartups 1'
    lab_spawn nc -d "$(lab_address 15)" "$LAB_PORT"
    wait_for grep -q '^Connection from' "$LAB/server15.log"
    local transport
    for transport in libssh openssh; do
        try 3 --transport $transport
        has "$output" 'unreachable: turned away, .*PerSourcePenalties.*MaxStartups'
    done
}

@test "quick calls that cannot log in earn no penalty from OpenSSH 9.8" {
    local sshd=${NEW_SSHD:-$(command -v sshd)} key transport
    "$sshd" -t -f /dev/null -h "$LAB/host_key" -o PerSourcePenalties=yes 2>/dev/null ||
        skip 'needs the sshd of OpenSSH 9.8 or newer; name one in NEW_SSHD'
    LAB_SSHD=$sshd server 16
    for key in locked wrong1; do
        only_keys $key -- "${SERVER[@]}"
        for _ in {1..6}; do try 3 </dev/null; done
    done
    ssh -F ssh_config -i "$LAB/key" gpu1 true
    for _ in {1..5}; do ssh -F ssh_config gpu1 true || true; done
    ssh_lines "${SERVER[@]}"
    for transport in libssh openssh; do
        try 3 --transport $transport
        has "$output" 'turned away, .*PerSourcePenalties'
    done
}

@test "with dropbear, a hung nvidia-smi does not outlive the deadline" {
    mkdir -p bear/.ssh
    cp "$LAB/key.pub" bear/.ssh/authorized_keys
    echo "export PATH=$LAB/bin:\$PATH SIM_LAB=$LAB" >bear/.bashrc
    echo "bear:x:$(id -u):$(id -g)::$WORK/bear:/bin/bash" >>"$LAB/passwd"
    dropbearconvert openssh dropbear "$LAB/host_key" bear/host_key 2>/dev/null
    lab_spawn_server dropbear -F -E -s -r bear/host_key -P bear/pid -p "$(lab_address 17):$LAB_PORT"
    wait_for test -s bear/pid
    ssh_lines "HostName $(lab_address 17)" "HostKeyAlias $ENTRY" 'User bear'
    agrees in libssh
    lab_hook default "trap '' TERM; echo \$\$ \$PPID >>$WORK/hung; exec sleep 60"
    local transport pid pids
    for transport in libssh openssh; do
        try 3 -t 2 --transport $transport
        pids=$(cat hung)
        rm hung
        for pid in $pids; do wait_for is_gone "$pid"; done
    done
}

@test "under UseKeychain, a locked key is left to an ssh that has a keychain" {
    only_keys locked -- 'IgnoreUnknown UseKeychain' 'UseKeychain yes'
    agrees out libssh
    # This stands in for Apple's ssh: it knows the option, and can unlock the key by itself.
    mkdir apple
    install -m 600 "$LAB/locked" apple/unlocked
    ssh-keygen -q -p -P 'open sesame' -N '' -f apple/unlocked >/dev/null
    printf '%s\n' '#!/bin/sh' "[ \"\$1\" = -G ] || set -- -i $WORK/apple/unlocked \"\$@\"" \
        "exec $(command -v ssh) -o IgnoreUnknown=UseKeychain \"\$@\"" >apple/ssh
    chmod +x apple/ssh
    PATH=$WORK/apple:$PATH agrees in 'openssh because of a passphrase in the macOS keychain'
}
