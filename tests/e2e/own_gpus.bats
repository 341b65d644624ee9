#!/usr/bin/env bats
# A job stays on its own GPUs, whatever its shell, its command or its launcher would choose.
# shellcheck disable=SC2016,SC2154
# shellcheck source=tests/e2e/slurm_helpers.bash
. "$BATS_TEST_DIRNAME/slurm_helpers.bash"

UUID=GPU-00000001-0000-4000-8000-00000000000

setup() {
    fresh_world
    lab_gpus 1 "$RTX" 24576 idle idle idle idle
    rm -rf "$LAB"/{noisy,home}/{.bashrc,.zshenv,.tcshrc,.config,.cache}
    mkdir tools
    printf '#!/bin/sh\necho "$CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER$GPUFIND_DEVICES"\n' >tools/show
    chmod +x tools/show
}

# pin_gpus HOME: each shell's start-up file chooses GPU 7, and gives the PATH and the function `mine`.
pin_gpus() {
    local chosen='CUDA_VISIBLE_DEVICES=7 CUDA_DEVICE_ORDER=FASTEST_FIRST'
    mkdir -p "$1/.config/fish"
    echo "export $chosen PATH=$WORK/tools:\$PATH; mine() { show; }" | tee "$1/.bashrc" >"$1/.zshenv"
    echo "export $chosen; set -x PATH $WORK/tools \$PATH; function mine; show; end" >"$1/.config/fish/config.fish"
    # shellcheck disable=SC2086
    printf 'setenv %s\n' $chosen "PATH=$WORK/tools:\$PATH" | tr '=' ' ' >"$1/.tcshrc"
    echo 'alias mine show' >>"$1/.tcshrc"
}

@test "a batch's lines get their own GPUs back after each login shell's start-up files" {
    pin_gpus "$LAB/noisy"
    local shell
    for shell in bash zsh tcsh fish; do
        hosts "$shell-user@gpu1"
        printf "%s >>$shell.seen; sh -c 'until [ \`wc -l <$shell.seen\` = 3 ]; do sleep 0.05; done'\n" \
            mine show 'bash -c show' >"$shell.txt"
        try 0 batch "$shell.txt"
        same "$(sort "$shell.seen")" "$(printf '%s PCI_BUS_ID\n' 0 1 2)"
        echo "show >$shell.seen" >"$shell.txt"
        try 0 batch "$shell.txt" --setup true
        same "$(cat "$shell.seen")" '0 PCI_BUS_ID'
    done
}

@test "and so does a shell that is the command, with or without --setup" {
    pin_gpus "$LAB/home"
    local shell
    for shell in bash zsh tcsh fish; do
        try 0 run -- "$shell" -c mine
        same "$output" '0 PCI_BUS_ID'
        try 0 run --setup true -- "$shell" -c show
        same "$output" '0 PCI_BUS_ID'
    done
}

@test "a job keeps its GPUs in a shell with options or a script, and in one that a program starts" {
    pin_gpus "$LAB/home"
    try 0 run -- bash -euo pipefail -c 'echo "$0|$1|$CUDA_VISIBLE_DEVICES"' zero 'one  word'
    same "$output" 'zero|one  word|0'
    try 0 run -- timeout 20 bash -c show
    same "$output" '0 PCI_BUS_ID'
    echo 'import os; os.execlp("bash", "bash", "-c", "show")' >starts.py
    try 0 run -- python3 starts.py
    same "$output" '0 PCI_BUS_ID'
    echo mine >script
    try 0 run -- fish script
    same "$output" '0 PCI_BUS_ID'
    try 0 run -e "BASH_ENV=$LAB/home/.bashrc" --setup true -- bash -c mine
    same "$output" '0 PCI_BUS_ID'
}

@test "a job keeps its GPUs in an interactive shell" {
    pin_gpus "$LAB/home"
    terminal 80 24 'gpufind run -- bash'
    see '[$#] *$'
    press mine Enter
    see '^0 PCI_BUS_ID'
    press exit Enter
    see 'ended with 0'
}

@test "a script whose shell would choose other GPUs is refused, until the file is mended" {
    pin_gpus "$LAB/home"
    local case
    for case in zsh:.zshenv tcsh:.tcshrc fish:config.fish; do
        printf '#!/usr/bin/env %s\nshow\n' "${case%:*}" >script
        chmod +x script
        try 125 run -- ./script
        has "$stderr" "/${case#*:} sets CUDA_DEVICE_ORDER.*GPUFIND_JOB_ID"
        same "$output" ''
        try 125 run -- sh -c "true && ${case%:*} script"
    done
    printf '#!/bin/bash\nshow\n' >script
    try 0 run -- ./script
    same "$output" '0 PCI_BUS_ID'
    try 125 run -e "BASH_ENV=$LAB/home/.zshenv" -- ./script
    has "$stderr" '/.zshenv sets'
    echo '[ -n "$GPUFIND_JOB_ID" ] || export CUDA_VISIBLE_DEVICES=7' >"$LAB/home/.zshenv"
    try 0 run -- zsh script
    same "$output" '0 PCI_BUS_ID'
}

@test "a command, a line or a variable that chooses GPUs is refused before anything starts" {
    try 125 run -- sh -c 'touch started; CUDA_VISIBLE_DEVICES=1 true'
    has "$stderr" "'CUDA_VISIBLE_DEVICES=1' would put the job on GPUs that are not its own; leave it out"
    try 125 run -e NVIDIA_VISIBLE_DEVICES=all -- touch started
    printf '%s\n' 'touch started' '-n 2 -- deepspeed --num_gpus 2 fit.py' >sweep
    try 2 batch sweep
    has "$stderr" "sweep:2: 'deepspeed --num_gpus'"
    try 2 batch sweep --dry-run
    [ ! -e started ]
}

@test "containers are told the job's GPUs, and the recipe for Docker gives it one quoted list" {
    try 0 run -n 2 -- printenv NVIDIA_VISIBLE_DEVICES {APPTAINER,SINGULARITY}ENV_CUDA_{VISIBLE_DEVICES,DEVICE_ORDER}
    same "$(xargs <<<"$output")" "${UUID}0,${UUID}1 0,1 PCI_BUS_ID 0,1 PCI_BUS_ID"
    try 125 run -- docker run --gpus all image
    ln -s /bin/echo tools/docker
    try 0 run -n 2 -- sh -c "tools/docker run ${stderr##*: } image"
    same "$output" "run --gpus \"device=${UUID}0,${UUID}1\" image"
}

@test "Accelerate's saved gpu_ids is refused, unless the command overrides it" {
    local saved=$LAB/home/.cache/huggingface/accelerate/default_config.yaml
    mkdir -p "${saved%/*}"
    ln -s /bin/true tools/accelerate
    echo "gpu_ids: '2,3'" >"$saved"
    try 125 run -- tools/accelerate launch fit.py
    has "$stderr" "$saved has gpu_ids.*add --gpu_ids all"
    try 0 run -- tools/accelerate launch --gpu_ids all fit.py
    echo 'gpu_ids: all' >all.yaml
    try 0 run -- tools/accelerate launch --config_file all.yaml fit.py
}

@test "jobs on one host get a launcher's variables and ports of their own, and -e wins" {
    local show='echo $MASTER_ADDR $PET_MASTER_ADDR $NODE_RANK $PET_NODE_RANK $PET_NNODES $PET_NPROC_PER_NODE $((MASTER_PORT - PET_MASTER_PORT)) ${WORLD_SIZE-unset}'
    try 0 run -n 3 -- sh -c "$show"
    same "$output" '127.0.0.1 127.0.0.1 0 0 1 3 0 unset'
    try 0 run -e MASTER_PORT=7 -e PET_NPROC_PER_NODE=5 -- printenv PET_MASTER_PORT PET_NPROC_PER_NODE
    same "$output" $'7\n5'
    yes -- '-n 2 -- echo $PET_NPROC_PER_NODE $MASTER_PORT >>ports' | head -n 6 >sweep
    try 0 batch sweep
    same "$(sort -u ports | grep -Ec '^2 2[0-8][0-9]{3}$')" 6
    hosts '[slurm campus]' 'login = gpu1'
    try 0 run --slurm -n 3 -- sh -c "$show"
    same "$output" '127.0.0.1 127.0.0.1 0 0 1 3 0 unset'
    echo "-n 2 -- $show >seen" >sweep
    try 0 batch --slurm sweep
    same "$(cat seen)" '127.0.0.1 127.0.0.1 0 0 1 2 0 unset'
}

@test "a port on which something listens is known to be taken" {
    # shellcheck source=/dev/null
    . "$ROOT/src/job/host/job_launcher.sh"
    gpufind_is_listened_on "$LAB_PORT"
    same "$(gpufind_is_listened_on $((LAB_PORT + 9)) || echo free)" free
}

@test "on Slurm, a job keeps Slurm's GPUs, its variables and its CPUs, whatever the login sets" {
    hosts '[slurm campus]' 'login = gpu1'
    # The lab's GPUs are no devices, so Slurm does not name them by itself.
    printf '#!/bin/sh\necho export CUDA_VISIBLE_DEVICES=2,3\n' >tools/prolog
    chmod +x tools/prolog
    slurm_configure "\$a TaskProlog=$WORK/tools/prolog"
    echo 'export CUDA_VISIBLE_DEVICES=7 SLURM_EXPORT_ENV=NONE' >"$LAB/home/.bashrc"
    # With this one, slurmd makes a login of its own for a batch job, which only root can.
    [ "$(id -u)" != 0 ] || echo 'export SBATCH_EXPORT=NONE' >>"$LAB/home/.bashrc"
    local show='echo $CUDA_VISIBLE_DEVICES $APPTAINERENV_CUDA_VISIBLE_DEVICES $A $B $SRUN_CPUS_PER_TASK'
    try 0 run --slurm -n 2 --cpus 3 -e A=a --setup 'export B=b' -- bash -c "$show \$SLURM_JOB_NAME"
    same "$output" '2,3 2,3 a b 3 interactive'
    printf '%s\n' "$show >>seen" "--nodes 2 -- $show >>seen" >sweep
    try 0 batch --slurm --cpus 3 -e A=a --setup 'export B=b' sweep
    same "$(grep -cx '2,3 2,3 a b 3' seen)" 3
    try 0 run --slurm -n 2 --slurm-option=--ntasks-per-node=2 -- sh -c 'echo $SLURM_JOB_NAME $MASTER_PORT'
    same "$(sort -u <<<"$output" | grep -vc interactive)" 1
}
