# For the test files that run against a real Slurm.
# shellcheck disable=SC2154
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/sim/slurm.bash
. "$SIM/slurm.bash"

setup_file() {
    lab_start 2
    slurm_start
}

setup() {
    fresh_world
    hosts '[slurm campus]' 'login = gpu1'
}

teardown() {
    close_terminal
    rm -f "$LAB"/bin/{scontrol,sbatch,squeue,scancel}
    slurm_reset
}

free_by_node() {
    run --separate-stderr gpufind --json
    json '.hosts | sort_by(.name) | map(.free_gpus)' "$1"
}

# Slurm starts as many one-GPU jobs in the partition as gpufind calls free, and no more.
slurm_agrees() {
    local free
    free=$(gpufind --json | jq ".clusters[0].partitions[] | select(.name == \"$1\") | .gpus_free")
    same "$free" "$2"
    for ((; free > 0; free--)); do slurm_hold RUNNING -p "$1" --gres=gpu:1; done
    run ! srun -p "$1" --gres=gpu:1 --immediate=2 true
}

# program_does PROGRAM SHELL_TEXT: runs before the real program, for gpufind alone.
program_does() {
    printf '#!/bin/sh\n%s\nexec /usr/bin/%s "$@"\n' "$2" "$1" >"$LAB/bin/$1"
    chmod 755 "$LAB/bin/$1"
}

scontrol_does() {
    program_does scontrol "$1"
}

# Slurm hides nothing from root, and closes nothing to it.
log_in_as_daemon() {
    [ "$(id -u)" = 0 ] || skip "a second user needs root"
    hosts '[slurm campus]' 'login = daemon@gpu1'
}

# picks OPTIONS ARGUMENT...: pick --slurm prints the options, and srun starts a job with them.
picks() {
    try 0 pick --slurm "${@:2}"
    same "$output" "$1"
    # shellcheck disable=SC2086
    srun $output --immediate=10 true
}
