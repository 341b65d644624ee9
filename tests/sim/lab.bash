# A lab of simulated GPU hosts behind real, private sshd servers on loopback.
# Host N is "gpuN" in $LAB/ssh_config, at an address of its own. Only the GPUs are simulated.

SIM=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PATH=$PATH:/usr/sbin:/sbin
ME=$(id -un)
# shellcheck source=tests/sim/amd.bash
. "$SIM/amd.bash"

# wait_for COMMAND...: until it succeeds, for at most 20 seconds. It soon slows down, since each try
# takes CPU time from what is waited for.
wait_for() {
    local give_up=$((SECONDS + ${WAIT_TIMEOUT:-20})) tries_so_far=0
    until "$@"; do
        if ((SECONDS > give_up)); then
            echo "waited in vain for: $*" >&2
            return 1
        fi
        if ((++tries_so_far <= 5)); then sleep 0.02; else sleep 0.1; fi
    done
}

lab_address() {
    echo "127.$LAB_NET.$(($1 / 250)).$(($1 % 250 + 1))"
}

# lab_spawn COMMAND...: runs it in the background until lab_stop. Its id is then in $SPAWNED.
lab_spawn() {
    setsid "$@" </dev/null >>"$LAB/log" 2>&1 3>&- &
    SPAWNED=$!
    disown "$SPAWNED"
    echo "$SPAWNED $(cut -d' ' -f22 "/proc/$SPAWNED/stat" 2>/dev/null)" >>"$LAB/pids"
}

lab_keygen() {
    ssh-keygen -q -t "${3:-ed25519}" -N "${2:-}" -C '' -f "$LAB/$1"
}

# Accounts that only these servers know. All but "daemon" are the current user by another name.
lab_write_accounts() {
    local ids name
    ids="$(id -u):$(id -g)"
    {
        echo "$ME:x:$ids::$LAB/home:/bin/bash"
        for name in other twofactor certified; do echo "$name:x:$ids::$LAB/home:/bin/sh"; done
        for name in bash zsh tcsh fish; do echo "$name-user:x:$ids::$LAB/noisy:/usr/bin/$name"; done
        echo "daemon:x:1:1::$LAB/home-daemon:/bin/sh"
        echo "sshd:x:65533:65534::/run/sshd:/usr/sbin/nologin"
    } >"$LAB/passwd"
    cut -d: -f1 "$LAB/passwd" | sed 's/$/:*:19000:0:99999:7:::/' >"$LAB/shadow"
    echo "lab:x:$(id -g):" >"$LAB/group"
}

# lab_spawn_server COMMAND...: as lab_spawn, with the lab's accounts and any library in $LAB_PRELOAD.
lab_spawn_server() {
    lab_spawn env LD_PRELOAD="libnss_wrapper.so ${LAB_PRELOAD:-}" NSS_WRAPPER_PASSWD="$LAB/passwd" \
        NSS_WRAPPER_GROUP="$LAB/group" NSS_WRAPPER_SHADOW="$LAB/shadow" "$@"
}

# lab_sshd NAME LINE...: starts an sshd. The lines come first in its configuration, so they win.
lab_sshd() {
    local name=$1
    shift
    printf '%s\n' "$@" >"$LAB/$name.conf"
    # Some versions of sshd take the last MaxStartups, unlike other keywords.
    grep -q ^MaxStartups "$LAB/$name.conf" || echo 'MaxStartups 2000' >>"$LAB/$name.conf"
    cat >>"$LAB/$name.conf" <<END
HostKey $LAB/host_key
AuthorizedKeysFile $LAB/authorized_keys
TrustedUserCAKeys $LAB/authority.pub
PidFile none
UsePAM no
StrictModes no
PermitUserRC no
PasswordAuthentication no
KbdInteractiveAuthentication no
LogLevel VERBOSE
SetEnv PATH=$LAB/bin:$LAB/slurm/bin:/usr/bin:/bin SIM_LAB=$LAB SLURM_CONF=$LAB/slurm/slurm.conf
Match User twofactor
    AuthenticationMethods publickey,publickey
Match User certified
    AuthorizedKeysFile none
END
    lab_spawn_server "${LAB_SSHD:-$(command -v sshd)}" "${LAB_SSHD_OPTIONS[@]}" -D -f "$LAB/$name.conf" -E "$LAB/$name.log"
    wait_for lab_listens "$name"
}

lab_listens() {
    [ "$(grep -cs 'Server listening' "$LAB/$1.log")" = "$(grep -c ^ListenAddress "$LAB/$1.conf")" ]
}

# lab_host_key NAME [KEY]: the known_hosts line for NAME.
lab_host_key() {
    echo "$1 $(cut -d' ' -f1,2 "$LAB/${2:-host_key}.pub")"
}

lab_write_client() {
    local number address key
    key=$(cut -d' ' -f1,2 "$LAB/host_key.pub")
    for ((number = 1; number <= LAB_HOSTS; number++)); do
        address=127.$LAB_NET.$((number / 250)).$((number % 250 + 1))
        printf 'Host gpu%d\n    HostName %s\n' "$number" "$address" >&4
        echo "[$address]:$LAB_PORT $key"
    done >"$LAB/known_hosts" 4>"$LAB/aliases"
    cat >"$LAB/defaults" <<END
Host *
    Port $LAB_PORT
    IdentityFile $LAB/key
    UserKnownHostsFile $LAB/known_hosts
    GlobalKnownHostsFile /dev/null
END
    cat "$LAB/aliases" "$LAB/defaults" >"$LAB/ssh_config"
}

# Makes the lab's folder. Its name reserves the ten ports from $LAB_PORT, and Slurm's ten from
# $LAB_PORT - 10000, against other labs that run at the same time.
lab_reserve() {
    LAB_PORT=$((RANDOM % 1000 * 10 + 20000))
    mkdir -m 711 "/tmp/gpufind-lab.p$LAB_PORT" 2>/dev/null && LAB=/tmp/gpufind-lab.p$LAB_PORT
}

# lab_start HOSTS: sets $LAB, the lab's folder.
lab_start() {
    wait_for lab_reserve || return
    LAB_HOSTS=$1 LAB_NET=$((RANDOM % 200 + 20))
    export LAB LAB_HOSTS LAB_NET LAB_PORT
    [ "$(id -u)" != 0 ] || mkdir -p /run/sshd
    mkdir -p "$LAB"/{bin,home,home-daemon,noisy,hosts}
    [ "$(id -u)" != 0 ] || chown daemon "$LAB/home-daemon"
    cp "$SIM/bin/nvidia-smi" "$LAB/bin/"
    lab_keygen host_key && lab_keygen key && lab_keygen authority
    cp "$LAB/key.pub" "$LAB/authorized_keys"
    lab_write_accounts
    lab_write_client
    lab_gpus default 'NVIDIA GeForce RTX 3090' 24576 idle idle idle idle
    lab_system "$LAB/system" 32 2 256 200

    local number lines=() LAB_SSHD_OPTIONS=()
    # Most of a login's CPU time goes on sshd's starting itself anew, and on the sntrup key exchange.
    # Servers that a test starts for itself keep both.
    [ -z "${LAB_CHEAP_LOGINS:-}" ] || LAB_SSHD_OPTIONS=(-r -o 'KexAlgorithms=-sntrup*')
    for ((number = 1; number <= LAB_HOSTS; number++)); do
        lines+=("ListenAddress 127.$LAB_NET.$((number / 250)).$((number % 250 + 1)):$LAB_PORT")
        if ((number % 16 == 0 || number == LAB_HOSTS)); then # the most that one sshd takes
            lab_sshd "sshd$(((number + 15) / 16))" "${lines[@]}" || return
            lines=()
        fi
    done
}

lab_stop() {
    [ -d "${LAB:-}" ] || return 0
    local pid started
    [ ! -e "$LAB/slurm/controller" ] || slurm_end_jobs || true
    while read -r pid started; do
        # The start time tells our process from a later one with the same id.
        [ "$(cut -d' ' -f22 "/proc/$pid/stat" 2>/dev/null)" != "$started" ] || kill -KILL -- "-$pid" 2>/dev/null || true
    done <"$LAB/pids"
    wait_for rm -rf "$LAB" 2>/dev/null # a job's wrapper may still be writing its last lines
}

# lab_folder N: the folder with what host N's nvidia-smi prints.
lab_folder() {
    if [ "$1" = default ]; then echo "$LAB/hosts/default"; else echo "$LAB/hosts/$(lab_address "$1")"; fi
}

# lab_gpus N MODEL TOTAL_MIB GPU...: gives host N those GPUs; render.awk describes a GPU.
lab_gpus() {
    local folder
    folder=$(lab_folder "$1")
    mkdir -p "$folder/new"
    printf '%s\n' "${@:4}" |
        awk -f "$SIM/render.awk" -v folder="$folder/new" -v serial="$1" -v model="$2" -v total="$3"
    mv "$folder"/new/* "$folder/"
}

# lab_driver ROOT VERSION: the NVIDIA driver that the kernel shows under that system-root. A test of
# what is asked of a GPU with the trait driver=VERSION needs the same version here, or none.
lab_driver() {
    mkdir -p "$1/sys/module/nvidia"
    echo "$2" >"$1/sys/module/nvidia/version"
}

# lab_system ROOT CORES LOAD TOTAL_GIB AVAILABLE_GIB: writes a tree for the system-root key.
lab_system() {
    lab_driver "$1" 550.00
    mkdir -p "$1/proc" "$1/sys/devices/system/cpu"
    echo "0-$(($2 - 1))" >"$1/sys/devices/system/cpu/online"
    printf '%.2f 1.00 1.00 2/900 4242\n' "$3" >"$1/proc/loadavg"
    printf '%-15s %9d kB\n' MemTotal: $(($4 << 20)) MemFree: $(($5 << 19)) MemAvailable: $(($5 << 20)) >"$1/proc/meminfo"
}

# lab_hook N SHELL_TEXT: runs inside host N's nvidia-smi, where $file names what was asked for.
lab_hook() {
    local folder
    folder=$(lab_folder "$1")
    [ -d "$folder" ] || cp -r "$LAB/hosts/default" "$folder"
    echo "$2" >"$folder/hook.new"
    mv "$folder/hook.new" "$folder/hook"
}

# lab_fault NAME MODE [ARGUMENT...]: starts a server of faults.py, and sets $FAULT_PORT.
lab_fault() {
    rm -f "$LAB/$1.port"
    lab_spawn python3 "$SIM/faults.py" "$LAB/$1.port" "${@:2}"
    wait_for test -s "$LAB/$1.port"
    # shellcheck disable=SC2034
    FAULT_PORT=$(cat "$LAB/$1.port")
}
