# shellcheck shell=dash
# The variables from which torchrun and its kin learn where a job's workers meet.

# gpufind_is_listened_on PORT: every job pays for this. /proc/net/tcp walks the kernel's whole table of
# connections, as ss -l does too, so it is only for hosts that lack ss.
gpufind_is_listened_on() {
    if command -pv ss >/dev/null; then
        case $(command -p ss -tn state listening "sport = :$1" 2>/dev/null) in *":$1"*) return 0 ;; *) return 1 ;; esac
    fi
    command -p grep -qs "^[^:]*: [0-9A-F]*:$(printf %04X "$1") " /proc/net/tcp /proc/net/tcp6
}

# gpufind_find_port NUMBER: sets MASTER_PORT to a port that nothing here uses. Numbers that are close give
# different ports, all below those that Linux hands to outgoing connections, and torchrun's default of 29500.
gpufind_find_port() {
    MASTER_PORT=$((20000 + $1 % 9000))
    while gpufind_is_listened_on "$MASTER_PORT"; do
        MASTER_PORT=$((20000 + (MASTER_PORT + 1009) % 9000))
    done
}

# gpufind_launcher_variables GPUS: for a job on one host; a value that the job has already stays. The
# process id tells apart jobs that have yet to open their ports, whoever owns them. There is no
# WORLD_SIZE, since many scripts take it to mean that a launcher has started them.
gpufind_launcher_variables() {
    [ -n "${MASTER_PORT-}" ] || gpufind_find_port $$
    export MASTER_ADDR="${MASTER_ADDR:-127.0.0.1}" MASTER_PORT
    export NODE_RANK="${NODE_RANK:-0}"
    export PET_MASTER_ADDR="${PET_MASTER_ADDR:-$MASTER_ADDR}" PET_MASTER_PORT="${PET_MASTER_PORT:-$MASTER_PORT}"
    export PET_NODE_RANK="${PET_NODE_RANK:-$NODE_RANK}" PET_NNODES="${PET_NNODES:-1}"
    export PET_NPROC_PER_NODE="${PET_NPROC_PER_NODE:-$1}"
}
