#!/usr/bin/env bats
# Against a real Slurm, read through a real sshd.
# shellcheck disable=SC2016
# shellcheck source=tests/e2e/slurm_helpers.bash
. "$BATS_TEST_DIRNAME/slurm_helpers.bash"

# bats test_tags=threads
@test "a cluster has a row a partition, and a node counts once" {
    slurm_hold RUNNING -w n1 --gres=gpu:3 -c 2
    slurm_hold PENDING -w n1 --gres=gpu:4 --array=1-5
    slurm_hold PENDING -w n1 -c 8 --comment 'x TresPerNode=gres:gpu:1'
    try 0
    same "$output" "PARTITION      MODEL           FREE GPUS   FREE CPUS     FREE MEMORY  PENDING
campus/shared  a100, v100, t4  7/10  70%  22/24  92%  185G/187G  99%        5
campus/excl                     6/6 100%  16/16 100%  125G/125G 100%        0

11 of 14 GPUs free (79%) on 1 of 1 host."
    try 0 --long --max-age 1h
    has "$output" '^campus/n1 +MIXED +1 +3/4 +2/8 +1.9G/62G +a100'
    try 0 queue
    same "$output" "On campus, Slurm's own queue is the line; squeue --start there lists it.
GPU jobs that wait: 5 in shared, 0 in excl"
}

@test "what gpufind calls free, Slurm grants: with shards, a drained node and no CPU left" {
    slurm_hold RUNNING -w n3 --gres=shard:1
    slurm_hold RUNNING -w n1 -c 8 --gres=gpu:1
    scontrol update nodename=n4 state=drain reason='bad fan'
    free_by_node '[0,4,3,0]'
    json '[.hosts | sort_by(.name)[].gpus[0].reason]' '["allocated to a job",null,"allocated to a job","drained: bad fan"]'
    COLUMNS=80 try 0 --long
    has "$output" '^  no CPU left$'
    try 1 pick --slurm --model a100
    has "$stderr" 'campus, 3 GPUs: no CPU left'
    slurm_agrees shared 3
    slurm_agrees excl 4
}

@test "a node locked by another user is not free, and users flags it" {
    [ "$(id -u)" = 0 ] || skip "a second user needs root"
    slurm_hold RUNNING --uid daemon -p excl -w n4 --gres=gpu:1
    slurm_hold RUNNING --uid bin -p excl -w n2
    free_by_node '[4,0,4,0]'
    try 0 users
    has "$output" '^bin +campus +0 +4 +1 +1000M +locks 4, uses none'
    has "$output" '^daemon +campus +1 +2 +1 +1000M +locks 2, uses only 1'
    slurm_agrees shared 8
    slurm_agrees excl 0
}

@test "my own lock and my own reservation leave a node free; a closed partition does not" {
    slurm_hold RUNNING -p excl -w n2 --gres=gpu:1
    scontrol create reservation reservationname=mine starttime=now duration=60 nodes=n1 users="$ME"
    scontrol create reservation reservationname=theirs starttime=now duration=60 nodes=n3 users=daemon
    free_by_node '[4,3,0,2]'
    picks '--partition=shared --gres=gpu:a100:1 --reservation=mine' --model a100
    scontrol update partitionname=shared state=down
    free_by_node '[0,3,0,2]'
}

@test "pick --slurm prints options that srun takes, and plain pick only hints" {
    try 0 pick --slurm=campus -n 4 --nodes 2 -m 40G
    same "$output" '--partition=shared --gres=gpu:4 --nodes=2'
    has "$stderr" 'does not report GPU memory'
    # shellcheck disable=SC2086
    srun $output --immediate=10 true
    try 1 pick --slurm -n 3 --model t4
    try 2 pick --slurm=nowhere
    hosts gpu2 '[slurm campus]' 'login = gpu1' 'partitions = excl'
    lab_gpus 2 "$RTX" 24576 9000:90
    try 1 pick
    has "$stderr" 'campus has room: gpufind pick -F [^ ]+ --slurm=campus$'
    has "$stderr" 'gpufind -q says yes only because of a cluster'
    try 124 run -- true
    has "$stderr" 'the cluster campus has room: add --slurm=campus$'
    try 124 run gpu2 -- true
    lacks "$stderr" campus
    try 124 run --model h200 -- true
    lacks "$stderr" 'has room'
    try 0 -q
    try 1 pick -n 2 --nodes 2
    has "$stderr" 'gpufind pick -F [^ ]+ --slurm=campus -n 2 --nodes 2$'
    try 0 --json
    json '[.hosts[].name]' '["gpu2","n2","n4"]'
}

@test "free text changes no count and no owner" {
    local node job
    node=$(scontrol -o -d show node n1 | sed 's/n1/forged/g')
    slurm_hold RUNNING -w n1 --gres=gpu:1
    job=$(scontrol -o -d show job | grep -m1 RUNNING | sed "s/$ME(/victim(/g" | cut -c1-980)
    slurm_hold RUNNING -w n1 --gres=gpu:1 -J "x UserId=victim(5) JobState=PENDING"$'\n'"${job:0:900}" --comment $'\n'"$job"
    scontrol update nodename=n4 state=drain reason=$'x State=IDLE\nNodeName=n9 State=IDLE CPUTot=8 Gres=gpu:9'
    scontrol update nodename=n2 comment="Owner=victim(5)"$'\n'"$node"
    free_by_node '[2,4,4,0]'
    json '[.hosts[].slurm.owner | values], (.clusters[0].users | map([.user, .gpus]))' "[]"$'\n'"[[\"$ME\",2]]"
}

@test "without the other queries the nodes still show, and hidden jobs are unattributed" {
    slurm_hold RUNNING -w n1 --gres=gpu:2
    scontrol_does 'case $* in *node) ;; *) echo "Access/permission denied" >&2; exit 1 ;; esac'
    try 0
    has "$output" '^campus/shared .* 8/10 .* \?$'
    has "$output" 'campus: cannot read its jobs \(Access/permission denied\)'
    scontrol_does 'case $* in *job) echo "No jobs in the system"; exit ;; esac'
    try 0 users
    has "$output" '^unattributed +campus +2 '
    hosts '[slurm campus]' 'login = gpu1' 'timeout = 6s'
    scontrol_does 'case $* in *job) exec sleep 600 ;; esac'
    try 0
    has "$output" 'cannot read its jobs \(no answer in time\)'
}

@test "a dead controller, a denied query and a missing scontrol are one row each" {
    sed 's/^SlurmctldPort=.*/SlurmctldPort=1/' "$SLURM_CONF" >dead.conf
    scontrol_does "export SLURM_CONF=$WORK/dead.conf"
    try 3
    has "$output" '^campus +unreachable: the Slurm controller does not answer'
    scontrol_does 'echo "slurm_load_node error: Access/permission denied" >&2; exit 1'
    try 3
    has "$output" '^campus +error: Slurm denies'
    scontrol_does 'echo "slurm_load_partitions error: Access/permission denied" >&2; exit 1'
    try 3
    has "$output" '^campus +error: Slurm lists no nodes while it hides its partitions'
    scontrol_does 'exec no-such-program'
    try 3
    has "$output" '^campus +error: scontrol not found'
}

@test "where Slurm hides its partitions, the nodes come from slurm.conf and the files it includes" {
    printf '%s\n' 'NodeName=DEFAULT CPUs=4 Gres=gpu:2' '# NodeName=old' 'Include more.conf' >main.conf
    printf '%s\n%s\n%s' "nodename=a[1-2] \\" '  gres="gpu:t4:3" # new' 'NodeName=b' >more.conf
    scontrol_does "case \$* in *config) echo 'SLURM_CONF   = $WORK/main.conf'; exit ;; esac
        echo 'slurm_load_partitions error: Access/permission denied' >&2; exit 1"
    try 1 --json
    json '.hosts | map([.name, .gpus[0].name, .gpus[0].state, .slurm.gpus_total, .slurm.cpus_total])' \
        '[["a1","t4","unknown",3,4],["a2","t4","unknown",3,4],["b",null,"unknown",2,4]]'
}

@test "watch shows the nodes, and leaves the controller alone between its turns" {
    hosts gpu2 '[slurm campus]' 'login = gpu1'
    scontrol_does "echo >>$WORK/asked"
    lab_hook 2 "echo >>$WORK/calls"
    terminal 100 24 'gpufind watch --interval 50ms'
    see 'campus .*14/14'
    press j Enter
    see '^ *campus/n3 +IDLE +4 +0/4'
    wait_for awk 'END { exit NR < 20 }' calls
    same "$(wc -l <asked)" 5
}

@test "run goes through srun" {
    # shellcheck disable=SC2016
    try 7 run --slurm -n 2 --model v100 -e GREETING=hi -- sh -c 'echo "$GREETING $SLURMD_NODENAME $SLURM_GPUS_ON_NODE $PWD"; exit 7'
    same "$output" "hi n3 2 $WORK"
    try 0 run --slurm --nodes 2 --dry-run -- true
    same "$output" 'campus srun --quit-on-interrupt --label --kill-on-bad-exit=1 --partition=shared --gres=gpu:1 --nodes=2 --immediate=10 -- true'
    slurm_hold RUNNING -w n1 --gres=gpu:4
    try 124 run --slurm --model a100 -- true
    try 124 run --slurm --model a100 --wait=1s -- true
    [ ! -e claims ]
}

@test "no variable of the user's collides with the wrapper's under srun" {
    every_script_word
    try 0 run --slurm "${WORDS[@]}" -- env
    same "$(grep -c '=mine$' <<<"$output")" $((${#WORDS[@]} / 2))
}

@test "Ctrl-C ends a job under srun" {
    env --default-signal "$GPUFIND" -F ssh_config run --slurm -- sh -c 'touch started; exec sleep 600' 3>&- &
    local client=$!
    wait_for test -e started
    kill -INT "$client"
    ends_with 130 "$client"
    wait_for slurm_is_idle
}

@test "a job under srun that was interrupted is no success, even if srun exits with 0" {
    env --default-signal "$GPUFIND" -F ssh_config run --slurm --name hasty -- \
        sh -c 'trap "exit 0" INT; touch started; while :; do sleep 0.1; done' 3>&- &
    local client=$!
    wait_for test -e started
    try 0 run --slurm --detach --after hasty --name next -- touch followed
    has "$stderr" 'waits on this machine.*Slurm'
    try 0 wait --started hasty
    kill -INT "$client"
    local ended=0
    wait "$client" || ended=$?
    has "$ended" '^(130|137)$' # srun's KILL follows its INT at once, and may come before the trap has run
    try "$ended" wait hasty
    try 124 wait next
    wait_for slurm_is_idle
}

@test "batch becomes job arrays, resumes, and can be cancelled" {
    # shellcheck disable=SC2016
    printf '%s\n' 'echo "$SLURM_ARRAY_TASK_ID" >>ran' 'echo "$SLURM_ARRAY_TASK_ID" >>ran' '-n 2 -- test -e mended' '-n 9 -- true' >sweep
    try 1 batch --slurm --json sweep
    json '[.jobs[].state, .used_gpu_hours > 0]' '["succeeded","succeeded","failed","failed",true]'
    touch mended
    sed -i '$d' sweep
    try 0 batch --slurm sweep
    same "$(sort ran | xargs)" '0 1'
    printf -- '-n 4 --model a100 -- touch started; sleep 60%s\n' 1 2 >long
    gpufind batch --slurm long 3>&- &
    local client=$!
    wait_for test -e started
    try 0 batch --cancel long
    has "$output" '2 cancelled'
    ends_with 1 "$client"
    wait_for slurm_is_idle
}

@test "a second machine sees a batch's arrays, submits none again, and cancels them" {
    printf -- '-n 4 --model a100 -- %s\n' 'echo 1 >>ran' 'echo 2 >>ran; touch started; sleep 60' 'echo 3 >>ran' >sweep
    "$GPUFIND" -F "$WORK/ssh_config" batch --slurm sweep 3>&- &
    local client=$!
    wait_for test -e started
    kill -KILL "$client"
    export XDG_STATE_HOME=$WORK/state2
    try 0 batch --slurm sweep --dry-run --json
    json '[.jobs[].state]' '["skipped","running","running"]'
    try 0 batch --cancel sweep --json
    json '[.jobs[].state]' '["skipped","killed","killed"]'
    wait_for slurm_is_idle
    same "$(head -n 2 ran | xargs)" '1 2'
}

@test "every real list of nodes gives its labelled values, and real jobs their users" {
    [ -d "${CORPUS:-}/slurm" ] || skip "CORPUS is not set"
    local labels count=0
    scontrol_does "case \$* in *node) cat $WORK/nodes ;; *job) cat $WORK/sweep ;; esac; exit 0"
    for labels in "$CORPUS"/slurm/*.expected.json; do
        cp -f "${labels%.expected.json}.txt" nodes
        run --separate-stderr gpufind --json
        json '.hosts | map({name} + (.slurm | {gpus_total, gpus_allocated, cpus_total, cpus_allocated, state, owner})) | sort_by(.name)' \
            "$(jq -c '.nodes | sort_by(.name)' "$labels")"
        count=$((count + 1))
    done
    ((count > 0))
    cp -f "$CORPUS/slurm/node-22.05-local-owner-shard-mps.txt" nodes
    cat "$CORPUS"/slurm/job-*.txt >sweep
    try 0 users --json
    json '.clusters[0].users | map("\(.user) \(.gpus) \(.cpus) \(.gpus_locked)")' \
        '["test_username 64 2048 0","daemon 4 4 4","user3 4 4 0","user6 2 4 0","bin 1 3 0","user4 1 1 0"]'
}

@test "jobs on a cluster are listed, followed and killed one by one, whether they run or wait" {
    rm -rf "$LAB/home/.local"
    hosts '[slurm campus]' 'login = gpu1' 'interval = 1s'
    printf '%s\n' 'echo first; exec sleep 600' 'exec sleep 600' 'echo third' >sweep
    gpufind batch --slurm sweep --max-gpus 1 >report 2>&1 3>&- &
    local client=$! array id
    wait_for eval 'grep -qsx first gpufind-logs/*'
    try 0 jobs --json
    json '[.jobs[] | [.state, (.slurm_id | sub("^[0-9]+"; "")), .hosts[0].name]]' \
        '[["running","_0","campus"],["waiting","_1","campus"],["waiting","_2","campus"]]'
    json '.jobs[0].hosts[0].nodes' "\"$(squeue -h -t R -o %N)\""
    array=$(jq -r '.jobs[0].id | sub("-0$"; "")' <<<"$output")
    has "$(gpufind logs "$array-0")" '^first$'
    try 0 kill "$array-1"
    try 0 kill "$array-0"
    try 0 wait "$array-2"
    ends_with 1 "$client"

    try 0 run --slurm --detach --json --cpus 2 --ram 1G -- sh -c 'echo second; exec sleep 600'
    id=$(jq -r .id <<<"$output")
    wait_for grep -qx second "gpufind-logs/$id.log"
    wait_for eval '[ "$(squeue -h -t R -o "%C %m")" = "2 1G" ]'
    try 0 jobs --json
    json '.jobs[-1] | [.id, .state, .slurm_id]' "[\"$id\",\"running\",\"$(squeue -h -t R -o %i)\"]"
    try 0 kill "$id"
    same "$(squeue -h -t R,PD)" ''
}

@test "on a cluster, run and batch start a job once on each node, with the same variables" {
    local show='echo $NODE_RANK $PET_NODE_RANK $SLURMD_NODENAME $MASTER_ADDR:$((MASTER_PORT >= 20000)) $WORLD_SIZE $PET_NNODES $PET_NPROC_PER_NODE'
    local expected=$'^0: 0 0 n[1-4] localhost:1 4 2 2\n1: 1 1 n[1-4] localhost:1 4 2 2$'
    try 0 run --slurm --nodes 2 -n 2 -- sh -c "$show"
    [[ $(sort <<<"$output") =~ $expected ]] || fail "$output"
    try 9 run --slurm --nodes 2 -- sh -c '[ "$NODE_RANK" = 0 ] || exit 9; exec sleep 600'

    printf '%s\n' "$show" 'srun echo own' >sweep
    try 0 batch --slurm --nodes 2 -n 2 sweep
    [[ $(grep -h '^[01]:' gpufind-logs/sweep-line1-* | sort) =~ $expected ]] || fail "$(cat gpufind-logs/*)"
    same "$(grep -cx own gpufind-logs/sweep-line2-*)" 2
}
