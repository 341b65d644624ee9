#!/usr/bin/env bats
# Which cipher a connection through libssh gets.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# uses_cipher CIPHER SSH_LINE...: a reading of the host that logs its handshakes.
uses_cipher() {
    ssh_lines 'Host gpu1' "Port $((LAB_PORT + 1))" "HostKeyAlias [$(lab_address 1)]:$LAB_PORT" "${@:2}"
    try 0 --transport libssh gpu1
    same "$(grep -o 'client->server cipher: [^ ]*' "$LAB/logged.log" | tail -n 1)" "client->server cipher: $1"
}

@test "AES-GCM goes first, unless the SSH configuration has an order of its own" {
    lab_sshd logged "ListenAddress $(lab_address 1):$((LAB_PORT + 1))" 'LogLevel DEBUG1'
    uses_cipher aes256-gcm@openssh.com
    uses_cipher chacha20-poly1305@openssh.com 'Ciphers chacha20-poly1305@openssh.com,aes256-gcm@openssh.com'
    uses_cipher aes128-ctr 'Ciphers aes128-ctr'
}
