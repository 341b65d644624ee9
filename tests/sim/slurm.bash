# A real, private Slurm on loopback, inside a running lab. Its GPUs are empty files.
#   n1: 4 a100 in "shared"          n2: 4 untyped in "excl", one user at a time
#   n3: 2 v100, 2 t4, with shards   n4: 2 untyped, in both partitions

slurm_write_configuration() {
    local port=$((LAB_PORT - 10000)) node
    cat >"$SLURM_CONF" <<END
ClusterName=lab
SlurmctldHost=localhost
SlurmctldPort=$port
SlurmUser=$ME
SlurmdUser=$ME
AuthInfo=socket=$LAB/slurm/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$LAB/slurm/state
SlurmdSpoolDir=$LAB/slurm/spool-%n
SlurmctldPidFile=$LAB/slurm/controller.pid
SlurmdPidFile=$LAB/slurm/%n.pid
SlurmctldLogFile=$LAB/slurm/controller.log
SlurmdLogFile=$LAB/slurm/%n.log
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1000
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
MessageTimeout=3
KillWait=1
ReturnToService=2
GresTypes=gpu,shard
NodeName=DEFAULT CPUs=8 RealMemory=64000
NodeName=n1 NodeHostname=localhost Port=$((port + 1)) Gres=gpu:a100:4
NodeName=n2 NodeHostname=localhost Port=$((port + 2)) Gres=gpu:4
NodeName=n3 NodeHostname=localhost Port=$((port + 3)) Gres=gpu:v100:2,gpu:t4:2,shard:8
NodeName=n4 NodeHostname=localhost Port=$((port + 4)) Gres=gpu:2
PartitionName=shared Nodes=n[1,3,4] Default=YES
PartitionName=excl Nodes=n[2,4] ExclusiveUser=YES
END
    touch "$LAB"/slurm/gpu{0..3}
    node=$LAB/slurm/gpu
    printf '%s\n' "NodeName=n1 Name=gpu Type=a100 File=${node}[0-3]" "NodeName=n2 Name=gpu File=${node}[0-3]" \
        "NodeName=n3 Name=gpu Type=v100 File=${node}[0-1]" "NodeName=n3 Name=gpu Type=t4 File=${node}[2-3]" \
        'NodeName=n3 Name=shard Count=8' "NodeName=n4 Name=gpu File=${node}[0-1]" >"$LAB/slurm/gres.conf"
    # No cgroup is used. An older slurmd loads a plugin even so, and only v1's asks nothing of the machine.
    local cgroups=disabled
    [ "$(slurmd -V | tr -dc 0-9 | cut -c1-4)" -ge 2405 ] || cgroups=cgroup/v1
    echo "CgroupPlugin=$cgroups" >"$LAB/slurm/cgroup.conf"
}

# Slurm's servers listen at the address of the machine's name, which on Debian is 127.0.1.1, but are
# called at 127.0.0.1. So they are told that the machine is localhost.
slurm_wrap_servers() {
    local name
    mkdir -p "$LAB/slurm/bin"
    for name in slurmctld slurmd srun; do
        printf '#!/bin/sh\nLD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_HOSTNAME=localhost exec %s "$@"\n' \
            "$(command -v $name)" >"$LAB/slurm/bin/$name"
        chmod +x "$LAB/slurm/bin/$name"
    done
    ln -sf "$(command -v scontrol)" "$LAB/slurm/bin/" # a node looks for it beside srun
    export PATH=$LAB/slurm/bin:$PATH
}

slurm_is_idle() {
    [ "$(sinfo -h -N -t idle -o '%N %T' 2>/dev/null | sort -u | grep -c ' idle$')" = 4 ] && [ -z "$(squeue -a -h)" ]
}

slurm_start() {
    local folder=$LAB/slurm node
    export SLURM_CONF=$folder/slurm.conf
    mkdir -p "$folder/state"
    head -c 128 /dev/urandom >"$folder/munge.key"
    chmod 600 "$folder/munge.key"
    slurm_write_configuration
    lab_spawn munged -F -f --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
        --pid-file="$folder/munge.pid" --log-file="$folder/munge.log" --seed-file="$folder/munge.seed"
    wait_for test -S "$folder/munge.socket"
    slurm_wrap_servers
    lab_spawn slurmctld -D
    echo "$SPAWNED" >"$folder/controller"
    for node in n1 n2 n3 n4; do lab_spawn slurmd -D -N "$node"; done
    WAIT_TIMEOUT=60 wait_for slurm_is_idle
}

slurm_cancel_all() {
    local -x SLURM_CONF=$LAB/slurm/slurm.conf
    local left
    left=$(timeout 5 squeue -a -h -o %F | sort -u)
    [ -n "$left" ] || return 0
    xargs timeout 5 scancel <<<"$left"
    return 1
}

slurm_has_no_step() {
    [ -z "$(find "$LAB"/slurm/spool-* -type s)" ]
}

# For lab_stop: a job's slurmstepd would outlive the lab, and go on trying to reach it. It keeps a socket in
# the spool until it has reported the job's end.
slurm_end_jobs() {
    WAIT_TIMEOUT=10 wait_for slurm_cancel_all
    WAIT_TIMEOUT=10 wait_for slurm_has_no_step
}

# slurm_configure SED_SCRIPT: changes slurm.conf until the next slurm_reset.
slurm_configure() {
    [ -e "$SLURM_CONF.original" ] || cp "$SLURM_CONF" "$SLURM_CONF.original"
    sed -i "$1" "$SLURM_CONF"
    scontrol reconfigure
    WAIT_TIMEOUT=60 wait_for slurm_is_idle
}

# Ends every job, and undoes what a test did to the settings, nodes, partitions and reservations.
slurm_reset() {
    local name
    squeue -a -h -o %F | sort -u | xargs -r scancel
    for name in $(scontrol -o show reservation | sed -n 's/^ReservationName=\([^ ]*\).*/\1/p'); do
        wait_for scontrol delete "reservation=$name" 2>/dev/null
    done
    if [ -e "$SLURM_CONF.original" ]; then
        mv "$SLURM_CONF.original" "$SLURM_CONF"
        scontrol reconfigure
    fi
    scontrol update 'nodename=n[1-4]' state=resume comment= 2>/dev/null || true
    scontrol update partitionname=shared state=up
    WAIT_TIMEOUT=60 wait_for slurm_is_idle
}

slurm_job_is() {
    [ "$(squeue -h -j "$1" -o %T | sort -u)" = "$2" ]
}

# slurm_hold STATE SBATCH_OPTION...: submits a job that sleeps, and waits for that state.
slurm_hold() {
    local job
    job=$(sbatch --parsable -D / -o /dev/null --wrap 'sleep 600' "${@:2}")
    wait_for slurm_job_is "$job" "$1"
}
