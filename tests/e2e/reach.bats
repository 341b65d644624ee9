#!/usr/bin/env bats
# gpufind gets in wherever ssh does, as the same user, and nowhere else.
# shellcheck source=tests/e2e/reach.bash
. "$BATS_TEST_DIRNAME/reach.bash"

setup_file() {
    lab_start 16
    lab_keygen stranger
    lab_keygen second
    lab_keygen locked 'open sesame'
    lab_keygen rsa_host '' rsa
    lab_keygen certified_key
    lab_keygen rsa_key '' rsa
    cat "$LAB"/{second,locked,rsa_key}.pub >>"$LAB/authorized_keys"
    ssh-keygen -q -s "$LAB/authority" -I user -n certified "$LAB/certified_key.pub"
    ssh-keygen -q -s "$LAB/authority" -I host -h -n "$(lab_address 20)" "$LAB/host_key.pub"
    lab_sshd special "ListenAddress $(lab_address 20):$LAB_PORT" "HostKey $LAB/rsa_host" "HostCertificate $LAB/host_key-cert.pub"
    lab_sshd bastion "ListenAddress $(lab_address 21):$LAB_PORT" 'MaxStartups 10:30:100'
    lab_sshd narrow "ListenAddress $(lab_address 22):$LAB_PORT" 'Ciphers aes128-ctr' 'MACs umac-128-etm@openssh.com'
    lab_host_key "[$(lab_address 21)]:$LAB_PORT,[$(lab_address 22)]:$LAB_PORT" >>"$LAB/known_hosts"
    printf 'Host bastion\n HostName %s\n' "$(lab_address 21)" | cat - "$LAB/aliases" "$LAB/defaults" >"$LAB/ssh_config"
}

@test "Host and Match blocks apply as in ssh" {
    ssh_lines 'Host * !gpu1' 'User other'
    agrees in libssh
    agrees in libssh gpu2
    ssh_lines "Host $ADDRESS" 'User nobody-here'
    agrees in libssh
    local match
    for match in 'originalhost gpu1' 'canonical all' 'final all' 'exec true' "host $ADDRESS"; do
        ssh_lines "Match $match" 'User other'
        agrees in libssh
    done
    ssh_lines 'Host my_alias' "HostName $ADDRESS"
    agrees in libssh my_alias
    echo 'User other' >second.conf
    ssh_lines "Include $WORK/absent.conf $WORK/second.conf"
    agrees in libssh
}

@test "remembered settings follow a change in an included file, and Match exec is always run" {
    echo 'User other' >included.conf
    ssh_lines "Include $WORK/*.conf.d $WORK/included.conf"
    agrees in libssh
    echo 'User nobody-here' >included.conf
    agrees out libssh
    echo "User $ME" >new.conf.d
    agrees in libssh
    ssh_lines "Match exec \"test -e $WORK/flag\"" 'User other'
    agrees in libssh
    touch flag
    agrees in libssh
}

@test "known_hosts is read as in ssh" {
    ssh_lines "UserKnownHostsFile $WORK/absent $WORK/known"
    lab_host_key "$ENTRY" >known
    agrees in libssh
    ssh-keygen -q -H -f known >/dev/null 2>&1
    agrees in libssh
    lab_host_key "[127.*]:$LAB_PORT,![$(lab_address 2)]:*" >known
    agrees in libssh
    agrees out libssh gpu2
    lab_host_key "$ADDRESS" >known
    agrees in 'openssh because of a known_hosts entry without the port'
    ssh_lines "UserKnownHostsFile $WORK/known" 'HostKeyAlias other-name'
    lab_host_key other-name >known
    agrees in libssh
    ssh_lines "UserKnownHostsFile $WORK/absent" "KnownHostsCommand /bin/cat $LAB/known_hosts"
    agrees in 'openssh because of KnownHostsCommand'
}

@test "any of a host's keys of one type will do, in any hashed file, unless it is revoked" {
    ssh_lines "UserKnownHostsFile $WORK/known $WORK/known2"
    local keys key
    for keys in 'host_key stranger' 'stranger host_key'; do
        for key in $keys; do lab_host_key "$ENTRY" "$key"; done >known
        ssh-keygen -q -H -f known >/dev/null 2>&1
        agrees in libssh
    done
    { lab_host_key "$ENTRY" stranger && lab_host_key another-host; } >known
    ssh-keygen -q -H -f known >/dev/null 2>&1
    agrees out libssh
    lab_host_key "$ENTRY" >known2
    ssh-keygen -q -H -f known2 >/dev/null 2>&1
    agrees in libssh
    echo "@revoked $(cat known2)" | cat - known2 >known
    agrees out libssh
}

@test "a host is met with the kind of key on file, or with its certificate" {
    ssh_lines "UserKnownHostsFile $WORK/known" 'Host special' "HostName $(lab_address 20)"
    lab_host_key "[$(lab_address 20)]:$LAB_PORT" rsa_host >known
    agrees in libssh special
    lab_host_key '@cert-authority *' authority >known
    agrees in 'openssh because of a host certificate authority' special
}

@test "a changed or revoked host key is refused whatever the settings" {
    local transport
    ssh_lines "UserKnownHostsFile $WORK/known" 'StrictHostKeyChecking no'
    for transport in libssh openssh; do
        lab_host_key "$ENTRY" stranger >known
        try 3 --transport $transport
        has "$output" "host-key: .*CHANGED.*ssh-keygen -R '.$ADDRESS.:$LAB_PORT' -f $WORK/known"
        { lab_host_key "$ENTRY" && lab_host_key '@revoked *'; } >known
        try 3 --transport $transport
        has "$output" 'host-key: .*REVOKED'
    done
    [ ! -e logged-in ]
}

@test "an unknown host key follows StrictHostKeyChecking" {
    : >known
    ssh_lines "UserKnownHostsFile $WORK/known"
    agrees out libssh
    has "$output" 'host-key: unknown host key; check it once with: ssh -F [^ ]+ gpu1'
    try 3 --transport openssh
    has "$output" 'host-key: unknown host key'
    ssh_lines "UserKnownHostsFile $WORK/known" 'StrictHostKeyChecking accept-new' 'HashKnownHosts yes'
    agrees in libssh
    has "$(cat known)" '^\|1\|'
    ssh -F ssh_config -o StrictHostKeyChecking=yes gpu1 true
}

@test "keys, agents and certificates are offered as in ssh" {
    only_keys stranger
    agrees out libssh
    has "$output" "auth: login as $ME refused; try: ssh-copy-id -F [^ ]+ gpu1"
    only_keys stranger rsa_key
    agrees in libssh
    only_keys locked key
    agrees in libssh
    only_keys certified_key -- 'User certified'
    agrees in 'openssh because of a user certificate'
    # shellcheck disable=SC2016
    only_keys -- 'IdentityFile ${KEY_FOLDER}/key'
    KEY_FOLDER=$LAB agrees in openssh
    start_agent stranger second
    only_keys stranger -- 'IdentityAgent SSH_AUTH_SOCK'
    agrees in libssh
    only_keys stranger -- 'IdentitiesOnly yes'
    agrees out libssh
    only_keys stranger -- 'IdentityAgent none'
    agrees out libssh
    only_keys -- "IdentityFile $WORK/only.pub" 'IdentitiesOnly yes'
    cp "$LAB/second.pub" only.pub
    agrees in libssh
}

@test "an agent key that is bound to its destination works" {
    start_agent
    lab_host_key bound >bound_hosts
    ssh-add -q -H bound_hosts -h bound - <"$LAB/second"
    only_keys stranger
    agrees in '(openssh because of a key that libssh could not sign with|libssh)'
}

@test "more wrong agent keys than the host allows is a refusal, not a wait" {
    local number
    for number in {1..7}; do lab_keygen "wrong$number"; done
    start_agent wrong{1..7}
    agrees out libssh
    has "$output" 'auth: too many keys'
}

@test "proxies and algorithms that libssh lacks go through ssh" {
    ssh_lines 'Host gpu1' "ProxyCommand sh -c 'echo %n >$WORK/proxied; exec nc %h %p'"
    agrees in 'openssh because of a ProxyCommand'
    same "$(cat proxied)" gpu1
    try 3 --transport libssh
    has "$output" 'leave out --transport libssh'
    ssh_lines 'MACs umac-128-etm@openssh.com,hmac-sha2-256'
    agrees in 'openssh because of an algorithm'
    ssh_lines 'Host narrow' "HostName $(lab_address 22)"
    agrees in 'openssh because of a key exchange' narrow
}

@test "ssh takes over when a host's greeting arrives together with algorithms that libssh lacks" {
    lab_fault late late-greeting "$(lab_address 22)" "$LAB_PORT"
    ssh_lines 'Host narrow' 'HostName 127.0.0.1' "Port $FAULT_PORT" "HostKeyAlias [$(lab_address 22)]:$LAB_PORT"
    agrees in 'openssh because of a key exchange' narrow
}

@test "every login shell works, however noisy" {
    local shell transport
    mkdir -p "$LAB/noisy/.config/fish"
    echo 'printf "Welcome | 0MiB"; echo oops > /dev/stderr' | tee "$LAB"/noisy/.{bashrc,zshenv,cshrc} >"$LAB/noisy/.config/fish/config.fish"
    for shell in bash zsh tcsh fish; do
        has "$(ssh -F ssh_config "$shell-user@gpu1" true 2>&1)" Welcome
        for transport in libssh openssh; do
            try 0 --json --transport $transport "$shell-user@gpu1"
            json '.hosts[0].free_gpus' 4
        done
    done
}

@test "a probe inherits no forwarding, command or tty" {
    start_agent key
    ssh_lines 'ForwardAgent yes' 'RequestTTY force' 'RemoteCommand false' 'ExitOnForwardFailure yes' \
        "LocalForward $ADDRESS:$LAB_PORT 127.0.0.1:1" 'PermitLocalCommand yes' "LocalCommand touch $WORK/ran"
    lab_hook default "echo \"[\$SSH_AUTH_SOCK\$SSH_TTY]\" >$WORK/logged-in"
    local transport
    for transport in libssh openssh; do
        try 0 --transport $transport
        same "$(cat logged-in)" '[]'
    done
    [ ! -e ran ]
}

@test "without an ssh program, plain set-ups still work" {
    ssh_lines 'Host gpu1' 'User other'
    mkdir empty
    run env PATH="$WORK/empty" "$GPUFIND" -F ssh_config
    same "$status $(cat logged-in)" "0 other $ADDRESS"
    ssh_lines 'Match all' 'User other'
    run env PATH="$WORK/empty" "$GPUFIND" -F ssh_config
    has "$output" 'install openssh-client'
}

@test "256 hosts behind a bastion with default MaxStartups share one login" {
    ssh_lines 'Host far*' "HostName $ADDRESS" 'ProxyJump bastion'
    local before
    before=$(logins bastion)
    try 0 --json 'far[1-256]'
    json '.hosts | map(select(.status == "ok")) | length' 256
    same $(($(logins bastion) - before)) 1
}

# bats test_tags=threads
@test "a bastion is shared by both carriers, in both spellings and over two hops" {
    ssh_lines 'Host gpu1 gpu2' 'ProxyJump bastion' 'Host gpu2' 'SetEnv A=1' 'Host gpu3' 'ProxyJump bastion,gpu4' \
        'Host gpu5' "ProxyCommand ssh -q -F $WORK/ssh_config -W %h:%p bastion" 'Host closed' 'HostName 127.0.0.1' 'Port 1' 'ProxyJump bastion'
    local before
    before=$(logins bastion)
    try 0 -v --json 'gpu[1-3,5]' closed
    json '[.hosts[].status]' '["ok","ok","ok","ok","unreachable"]'
    has "$stderr" 'gpu2: openssh'
    same $(($(logins bastion) - before)) 1
}

@test "a bastion that wants a second factor costs one attempt, and a ControlMaster opens it" {
    only_keys key -- 'Host gpu*' 'ProxyJump bastion' 'Host bastion' 'User twofactor' "ControlPath $WORK/master"
    local before
    before=$(grep -c '^Connection from' "$LAB/bastion.log" || true)
    try 3 'gpu[1-8]'
    has "$output" 'gpu8 +auth: bastion bastion: .*open a ControlMaster: ssh -F [^ ]+ -MNf bastion'
    same $(($(grep -c '^Connection from' "$LAB/bastion.log") - before)) 1
    lab_spawn ssh -F ssh_config -MN -i "$LAB/second" bastion
    wait_for test -S master
    try 0 pick --nodes 8 'gpu[1-8]'
    try 0 -v bastion
    has "$stderr" 'openssh because of a live ControlMaster'
}

@test "an encrypted key is asked for once, outside the deadline, for both carriers and a bastion" {
    only_keys locked -- 'Host gpu3' 'SetEnv A=1' 'Host gpu4' 'ProxyJump bastion'
    terminal 100 24 "gpufind -t 3 'gpu[1-4]' | cat"
    see 'Enter passphrase for key'
    local asked=$SECONDS
    wait_for eval "((SECONDS > $asked + 3))"
    press 'open sesame' Enter
    see '16 of 16 GPUs free'
    same "$(screen | grep -c passphrase)" 1
}

@test "with no terminal nothing prompts" {
    only_keys locked
    printf '#!/bin/sh\ntouch %s/asked\n' "$WORK" >askpass
    chmod +x askpass
    local transport
    for transport in libssh openssh; do
        SSH_ASKPASS=$WORK/askpass SSH_ASKPASS_REQUIRE=force DISPLAY=:9 try 3 --transport $transport </dev/null
        has "$output" "auth: .*ssh-add $LAB/locked"
    done
    [ ! -e asked ]
}

@test "init keeps the aliases that have GPUs, and never overwrites" {
    rm hosts.conf
    printf '%s\n' 'Host gpu1 first' "HostName $ADDRESS" 'Host gpu2' "HostName $(lab_address 2)" 'Host twin' "HostName $ADDRESS" 'Host off' 'HostName 127.0.0.1' 'Port 1' | cat - "$LAB/defaults" >ssh_config
    lab_hook 2 'exit 127'
    terminal 100 24 'gpufind init'
    see 'Connect to them'
    screen_has '^  off'
    [ ! -e logged-in ]
    press Enter
    see 'Wrote .* with 1 host'
    has "$(cat hosts.conf)" '^#off +# unreachable'
    try 0 --json
    json '[.hosts[].name]' '["gpu1"]'
    try 2 init gpu1
    has "$stderr" 'never overwrites'
}

@test "doctor times each step and names the fix" {
    only_keys key -- 'Host gpu2' 'Port 1' 'Host gpu3' 'User nobody-here'
    try 0 doctor 'gpu[1-3]'
    local step
    for step in name TCP 'host key' login nvidia-smi parse; do has "$output" "^  $step +ok +[0-9.]+ ms"; done
    has "$output" 'TCP +FAILED'
    has "$output" 'fix: check that it is on'
    has "$output" 'login +FAILED'
    try 0 doctor --raw gpu1
    has "$output" '^\| NVIDIA-SMI'
}
