# shellcheck shell=dash
# Finds an address at which the other hosts of a job can reach its first.

# Hosts that print the same share their loopback interface.
network_identity() {
    echo "$(cat /proc/sys/kernel/random/boot_id) $(readlink /proc/self/ns/net)"
} 2>/dev/null

own_addresses() {
    hostname -I || ip -o address show scope global | awk '{ sub(/\/.*/, "", $4); print $4 }'
} 2>/dev/null

# offer_meeting_place NUMBER: prints a free port, with job_launcher.sh, and this host's addresses. The one
# that the client has reached comes first.
offer_meeting_place() {
    section port
    gpufind_find_port "$1"
    echo "$MASTER_PORT"
    section identity
    network_identity
    section addresses
    # shellcheck disable=SC2086
    set -- $SSH_CONNECTION
    echo "$3"
    own_addresses
    echo 127.0.0.1
}

# try_meeting_place ADDRESS PORT IDENTITY: nothing listens there yet, so a refusal shows that the way is
# open. An address that this host has too, such as Docker's bridge, would lead back here.
try_meeting_place() {
    if [ "$3" != "$(network_identity)" ]; then
        case $1 in
        127.* | ::1) return ;;
        esac
        ! own_addresses | tr ' ' '\n' | grep -qxF "$1" || return
    fi
    if command -v bash >/dev/null; then
        # shellcheck disable=SC2016
        LC_ALL=C timeout 2 bash -c 'exec 3<>"/dev/tcp/$1/$2"' bash "$1" "$2" 2>&1 | grep -q refused || return
    fi
    section reached
}
