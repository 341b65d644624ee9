#!/usr/bin/env bats
# The settings that real sites have, on a real Slurm.
# shellcheck source=tests/e2e/slurm_helpers.bash
. "$BATS_TEST_DIRNAME/slurm_helpers.bash"

reserve() {
    scontrol create reservation duration=60 "$@"
}

@test "without a default for memory, a job asks for its GPUs' share, unless the user names one" {
    slurm_configure '/^DefMem/d'
    slurm_hold RUNNING -w n1 --mem=1000
    picks '--partition=shared --gres=gpu:a100:2 --mem=32000M' --model a100 -n 2
    try 0 run --slurm --model a100 -n 4 -- scontrol show job
    has "$output" 'MinMemoryNode=63000M'
    try 0 run --slurm --model a100 --slurm-option=--mem-per-cpu=50 -- scontrol show job
    has "$output" 'MinMemoryCPU=50M'
    echo '--model a100 -- printenv SLURM_MEM_PER_NODE >memory' >sweep
    try 0 batch --slurm sweep
    same "$(cat memory)" 16000
}

@test "a partition that is closed to me is skipped, and one that may be comes last" {
    slurm_configure '/^PartitionName=shared/s/$/ AllocNodes=elsewhere/'
    picks '--partition=excl --gres=gpu:1'
    try 1 pick --slurm --model a100
    has "$stderr" 'campus/shared is only for other login nodes'
    slurm_configure 's/AllocNodes=elsewhere/AllowAccounts=physics/'
    picks '--partition=excl --gres=gpu:1'
    try 0 pick --slurm --model a100
    has "$stderr" 'shared is only for some accounts, so Slurm may refuse'
    slurm_configure 's/AllowAccounts=physics/MaxNodes=1/'
    picks '--partition=shared --gres=gpu:1'
    picks '--partition=excl --gres=gpu:1 --nodes=2' --nodes 2
}

@test "before maintenance, run gives up at once and names a time limit that starts" {
    reserve reservationname=repair starttime=now+2hours nodes=ALL flags=maint users=root
    try 124 run --slurm -- true
    has "$stderr" 'repair begins in (1h59m|2h).* --time=11[78]m,'
    try 0 run --slurm --time=117m -- true
    try 0 run --slurm --slurm-option=--time=117 -- true
    try 0 pick --slurm
    has "$stderr" 'add --time=11[78]$'
    scontrol update reservationname=repair 'nodes=n[1,3,4]'
    picks '--partition=excl --gres=gpu:1'
}

@test "srun does not queue for a reason that gpufind cannot see" {
    reserve reservationname=repair starttime=now+2hours nodes=ALL flags=maint users=root
    scontrol_does 'case $* in *reservation) exit 0 ;; esac'
    try 124 run --slurm -- true
    has "$stderr" 'add --wait, or a short --time'
}

@test "a cloud node that has a job but has not booted has no free GPU yet" {
    slurm_hold RUNNING -w n1 --gres=gpu:1
    # shellcheck disable=SC2016
    scontrol_does '/usr/bin/scontrol "$@" | sed -E "s/ State=(IDLE|MIXED)/&+CLOUD+POWERED_DOWN/"; exit'
    try 0 --json
    json '.hosts | map(select(.name | endswith("n1")).gpus[].reason) | unique' '["allocated to a job","powering up"]'
    json '.clusters[0].free_gpus' 10
    try 1 pick --slurm --model a100
}

@test "a reservation for my group, for all but another user, or of some cores leaves GPUs free" {
    slurm_configure 's/ ExclusiveUser=YES//; /^NodeName=n2/s/$/ Features=ib,rtx3090/'
    reserve reservationname=group starttime=now nodes=n1 groups="$(id -gn)"
    reserve reservationname=most starttime=now nodes=n3 users=-daemon
    reserve reservationname=cores starttime=now nodes=n2 corecnt=2 users=daemon
    reserve reservationname=others starttime=now nodes=n4 users="-$ME"
    free_by_node '[4,4,4,0]'
    picks '--partition=shared --gres=gpu:a100:1 --reservation=group' --model a100
    picks '--partition=shared --gres=gpu:t4:1 --reservation=most' --model t4
    picks '--partition=excl --gres=gpu:4 --constraint=rtx3090' --model 3090 -n 4
}

@test "batch follows and cancels its jobs in a hidden partition, whatever SQUEUE_* says" {
    log_in_as_daemon
    slurm_configure '/^PartitionName=shared/s/$/ Hidden=YES/'
    slurm_hold RUNNING -w n1 --gres=gpu:4
    lab_sshd filtered "ListenAddress $(lab_address 1):$((LAB_PORT + 1))" \
        "SetEnv PATH=$LAB/bin:$LAB/slurm/bin:/usr/bin:/bin SLURM_CONF=$SLURM_CONF SQUEUE_PARTITION=excl SCANCEL_PARTITION=excl"
    ssh_lines 'Host gpu1' "Port $((LAB_PORT + 1))" "HostKeyAlias [$(lab_address 1)]:$LAB_PORT"
    echo 'interval = 1s' >>hosts.conf
    program_does squeue "echo >>$WORK/looks"
    touch looks && chmod 666 looks
    echo '--model a100 -- true' >sweep
    gpufind batch --slurm --chdir '~' sweep 2>events 3>&- &
    local client=$!
    wait_for awk 'END { exit NR < 2 }' looks
    lacks "$(cat events)" 'left Slurm'
    try 0 batch --cancel sweep
    ends_with 1 "$client"
    same "$(squeue -a -h -u daemon)" ''
}

@test "batch splits its arrays at the site's limit, and does without where arrays are off" {
    slurm_configure '$ a MaxArraySize=5'
    printf 'echo %s >>ran\n' 1 2 3 4 5 6 >sweep
    try 0 batch --slurm sweep
    same "$(sort ran | xargs)" '1 2 3 4 5 6'
    slurm_configure 's/^MaxArraySize=.*/MaxArraySize=0/'
    printf 'echo %s >>single\n' 1 2 >two
    try 0 batch --slurm two
    same "$(sort single | xargs)" '1 2'
}

@test "batch follows and cancels a job on the cluster that sbatch names" {
    # Two real clusters need an accounting database, so the lab's answers to the name "far".
    # shellcheck disable=SC2016
    local only_far='[ "$1" = --clusters=far ] || exit 0; shift'
    program_does sbatch '/usr/bin/sbatch "$@" | sed "s/$/;far/"; exit'
    program_does squeue "echo >>$WORK/looks; $only_far"
    program_does scancel "$only_far"
    hosts '[slurm campus]' 'login = gpu1' 'interval = 1s'
    echo 'sleep 600' >sweep
    touch looks
    gpufind batch --slurm sweep 2>events 3>&- &
    local client=$!
    wait_for awk 'END { exit NR < 2 }' looks
    has "$(cat events)" 'submitted as [0-9]+_0 on far;'
    lacks "$(cat events)" 'left Slurm'
    try 0 batch --cancel sweep
    ends_with 1 "$client"
    wait_for slurm_is_idle
}

@test "PENDING counts every task that could start, and no job that is held or waits for another" {
    slurm_hold RUNNING -w n1 --gres=gpu:4
    slurm_hold PENDING -w n1 --gres=gpu:1 --array="$(seq 0 200 | awk '$1 % 3 != 2' | paste -sd,)"
    slurm_hold PENDING --gres=gpu:1 --hold --array=1-20
    slurm_hold PENDING --gres=gpu:1 --begin=now+1hour
    slurm_hold PENDING --gres=gpu:1 --dependency="afterok:$(squeue -h -t running -o %i)"
    try 0 --json
    json '.clusters[0].partitions[0].pending_gpu_jobs' 134
}

@test "what PrivateData hides is unknown, and the nodes still show" {
    log_in_as_daemon
    slurm_configure '$ a PrivateData=jobs'
    try 0
    has "$output" '^campus/shared .* 10/10 .* \?$'
    slurm_configure 's/^PrivateData=.*/PrivateData=partitions/'
    try 1 --long
    has "$output" '^campus/\(default\) .* 0\+14\?/14 '
    has "$output" '^campus/n3 +\? +0 +\?/4 .* v100'
    has "$output" 'campus: PrivateData=partitions'
    try 0 users
    has "$output" '^unknown +campus +\?'
    try 124 run --slurm -- true
    has "$stderr" 'not known to have room now; add --wait'
    try 0 run --slurm --wait --chdir / --model t4 -- printenv SLURMD_NODENAME
    same "$output" n3
}

@test "pick, run and batch do not ask for the jobs, and leave no reading without them" {
    scontrol_does "case \$* in *job) echo >>$WORK/asked ;; esac"
    echo true >sweep
    try 0 pick --slurm
    try 0 run --slurm -- true
    try 0 batch --slurm sweep
    [ ! -e asked ]
    try 0 --json --max-age 1h
    json '.clusters[0].partitions[0].pending_gpu_jobs' 0
    scontrol_does 'exit 1'
    try 0 pick --slurm --max-age 1h
}

serve_report() {
    scontrol_does "cd '$CORPUS/reports'; case \$* in
        *node) cat $1.txt ;; *partition) cat $1.partitions.txt ;;
        *reservation) cat $1.reservations.txt ;; *job) cat $1.jobs.txt ;; esac; exit 0"
}

@test "every reported cluster offers its labelled number of GPUs" {
    [ -d "${CORPUS:-}/reports" ] || skip "CORPUS is not set"
    local name offer count=0
    while read -r name offer; do
        serve_report "$name"
        try 0 --json
        json '.clusters[0].free_gpus' "$offer"
        try 0 pick --slurm -n "$offer"
        try 1 pick --slurm -n $((offer + 1))
        count=$((count + 1))
    done < <(awk -F '\t' '/^slurm-/ { print $1, $5 }' "$CORPUS/reports/CASES.tsv")
    ((count > 0))
    serve_report slurm-mig-slices
    try 0
    has "$output" '^  8 of 8 MIG slices free'
    serve_report slurm-cloud-boot
    try 0
    has "$output" '^  7 GPUs powering up'
    serve_report slurm-features-and-holds
    try 0
    has "$output" '^campus/gpu +a100, v100 .* 1$'
    try 0 pick --slurm --model a100
    same "$output" '--partition=gpu --gres=gpu:1 --constraint=a100'
}
