# shellcheck shell=dash
# Reads AMD GPUs from sysfs. Each line about a KFD node is "NODE/FILE:TEXT", as grep -H prints it.

# show_files PREFIX FILE...: prints the first line of each file that has one.
show_files() {
    local prefix="$1" file line
    shift
    for file; do
        line=
        read -r line <"$file"
        [ -z "$line" ] || printf '%s/%s:%s\n' "$prefix" "${file##*/}" "$line"
    done
}

# show_access NODE NAME DEVICE
show_access() {
    [ -e "$3" ] || return
    [ -r "$3" ] && [ -w "$3" ]
    echo "$1/$2_denied:$?"
}

# show_card ROOT NODE RENDER_MINOR GFX_VERSION: fails for an integrated GPU.
show_card() {
    local card="$1/sys/class/drm/renderD$3/device" power=
    show_access "$2" render "$1/dev/dri/renderD$3"
    # The kernel gives mem_busy_percent to all but integrated GPUs, Vega 10 and some Instincts.
    case $4 in
    9000[068] | 90010 | 90[45]??) ;;
    *) [ -e "$card/mem_busy_percent" ] || return ;;
    esac
    echo "$2/discrete:1"
    show_access "$2" kfd "$1/dev/kfd"
    show_files "$2" "$card"/mem_info_vram_total "$card"/mem_info_vram_used "$card"/power/runtime_status
    # Reading any other file may wake a sleeping card.
    read -r power <"$card/power/runtime_status"
    case $power in
    '' | active | unsupported)
        show_files "$2" "$card"/gpu_busy_percent "$card"/product_name "$card"/current_compute_partition \
            "$card"/hwmon/*/temp[12]_input "$card"/hwmon/*/power1_average "$card"/hwmon/*/power1_input \
            "$card"/hwmon/*/power1_cap "$card"/drm/card*/card*/enabled
        ;;
    esac
}

# show_kfd_processes ROOT: a process has a vram_ file for each GPU that it may open, mostly with 0.
show_kfd_processes() {
    local lines line pid pids=
    cd "$1/sys/class/kfd/kfd/proc" && [ -r . ] || return
    lines=$(grep -sH '^[1-9]' -- */vram_* */queues/*/gpuid)
    [ $? -le 2 ] || return
    section processes
    printf '%s\n' "$lines"
    for line in $lines; do
        [ "${line%%/*}" = "$pid" ] && continue
        pid=${line%%/*}
        pids=$pids$IFS$pid
        show_files "$pid" "$1/proc/$pid/comm"
    done
    section owners
    IFS=" $IFS"
    # shellcheck disable=SC2086
    show_owners $pids
}

# show_amd ROOT
show_amd() {
    local lines line gfx found='' IFS='
'
    section reader
    show_files self /proc/self/stat
    cd "$1/sys/class/kfd/kfd/topology/nodes" || return
    section nodes
    lines=$(grep -sHE '^([0-9]|simd_count|gfx_|device_id|location_id|domain|drm_|unique_id|size_in)' -- \
        */gpu_id */properties */mem_banks/0/properties */mem_banks/0/used_memory)
    printf '%s\n' "$lines"
    for line in $lines; do
        case $line in
        *:gfx_target_version*) gfx=${line##* } ;;
        *:drm_render_minor\ [1-9]*) show_card "$1" "${line%%/*}" "${line##* }" "$gfx" && found=yes ;;
        esac
    done
    [ -n "$found" ] || return
    section system
    show_files '' "$1/etc/machine-id" "$1/proc/sys/kernel/hostname" "$1/proc/sys/kernel/osrelease" \
        "$1/sys/module/amdgpu/version"
    [ -e "$1/proc/sys/kernel/hostname" ] || printf '/hostname:%s\n' "$1"
    show_kfd_processes "$1"
}

# read_amd ROOT SECONDS STUCK_PID: starts no process on a host without amdgpu. A read that hangs in
# the driver cannot be killed, so the reader is left behind, and no other starts while it is there.
read_amd() {
    local line=
    [ -z "$3" ] || read -r line <"/proc/$3/stat"
    case $line in
    *') '[DS]*) section stuck && return ;;
    esac
    if [ -d "$1/sys/class/kfd/kfd/topology/nodes" ]; then
        { show_amd "$1" & } | timeout "$2" cat
        line=$?
        section status
        echo "$line"
    elif [ -d "$1/sys/module/amdgpu" ]; then
        section no-kfd
    fi
} 2>/dev/null
