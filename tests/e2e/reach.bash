# What the tests beside the real ssh share.
# shellcheck disable=SC2154
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

setup() {
    fresh_world
    ADDRESS=$(lab_address 1)
    # shellcheck disable=SC2034
    ENTRY="[$ADDRESS]:$LAB_PORT"
    lab_hook default "echo \"\$USER \$4\" >$WORK/logged-in"
}

# agrees in|out CARRIER [HOST]: ssh and gpufind both get in, to the same place, or both stay out.
agrees() {
    local host=${3:-gpu1} expected=
    [ ! -e known ] || cp known known.before
    ssh -F ssh_config -o BatchMode=yes "$host" nvidia-smi >/dev/null 2>&1 && expected=$(cat logged-in)
    same "$([ -n "$expected" ] && echo in || echo out)" "$1"
    rm -f logged-in
    [ ! -e known.before ] || mv known.before known
    try "$([ "$1" = in ] && echo 0 || echo 3)" list -v "$host"
    same "$(cat logged-in 2>/dev/null)" "$expected"
    has "$stderr" "$host: $2"
    rm -f logged-in
}

# only_keys FILE... [-- LINE...]: an SSH configuration with these identities alone.
only_keys() {
    {
        while (($# > 0)) && [ "$1" != -- ]; do echo "IdentityFile $LAB/$1" && shift; done
        printf '%s\n' "${@:2}" 'Host *'
        grep -v IdentityFile "$LAB/ssh_config"
    } >ssh_config
}

start_agent() {
    export SSH_AUTH_SOCK=$WORK/agent
    lab_spawn ssh-agent -D -a "$SSH_AUTH_SOCK"
    wait_for test -S "$SSH_AUTH_SOCK"
    local key
    for key; do ssh-add -q - <"$LAB/$key"; done
}
