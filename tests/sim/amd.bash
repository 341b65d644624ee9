# Writes the parts of /sys, /dev and /proc that amdgpu provides, as a tree for the system-root key.

# amd_put FILE TEXT...
amd_put() {
    [ -d "${1%/*}" ] || mkdir -p "${1%/*}"
    printf '%s\n' "${@:2}" >"$1"
}

# amd_card ROOT POSITION: the DRM folder of the tree's GPU at that position, counted from 0.
amd_card() {
    echo "$1/sys/class/drm/renderD$((128 + $2))/device"
}

# amd_process ROOT GPU_ID PID MIB NAME
amd_process() {
    local folder=$1/sys/class/kfd/kfd/proc/$3
    amd_put "$folder/vram_$2" $(($4 << 20))
    mkdir -p "$folder/queues/$2"
    printf %s "$2" >"$folder/queues/$2/gpuid"
    amd_put "$1/proc/$3/comm" "$5"
}

# amd_system ROOT: what a host with amdgpu has besides its GPUs.
amd_system() {
    mkdir -p "$1/sys/class/kfd/kfd/proc" "$1/dev/dri"
    : >"$1/dev/kfd"
    amd_put "$1/sys/module/amdgpu/version" 6.10.5
    amd_put "$1/proc/sys/kernel/hostname" "${1##*/}"
}

# lab_amd ROOT MODEL GPU...: adds GPUs after any that the tree has. MODEL is one of those below, and
# a GPU is "idle" or USED_MIB:PERCENT[:PID:NAME]. The first has the KFD node 1 and the gpu_id 1000.
lab_amd() {
    local root=$1 nodes=$1/sys/class/kfd/kfd/topology/nodes device gfx total idle serial
    serial=$(cksum <<<"$root")
    serial=${serial%% *}
    case $2 in
    mi210) device=0x740f gfx=90010 total=65520 idle=10 ;;
    mi300x) device=0x74a1 gfx=90402 total=196592 idle=284 ;;
    radeon) device=0x744c gfx=110000 total=24560 idle=26 serial= ;;
    integrated) device=0x164e gfx=100306 total=512 idle=15 serial= ;;
    *) return 1 ;;
    esac
    amd_system "$root"
    amd_put "$nodes/0/gpu_id" 0
    amd_put "$nodes/0/properties" 'cpu_cores_count 32' 'simd_count 0' 'gfx_target_version 0' 'drm_render_minor 0'

    local gpu position=0 card used percent pid name
    while [ -d "$nodes/$((position + 1))" ]; do position=$((position + 1)); done
    for gpu in "${@:3}"; do
        IFS=: read -r used percent pid name <<<"${gpu/#idle/$idle:0}"
        amd_put "$nodes/$((position + 1))/gpu_id" $((1000 + position))
        amd_put "$nodes/$((position + 1))/properties" 'cpu_cores_count 0' 'simd_count 416' \
            "gfx_target_version $gfx" "device_id $((device))" "location_id $(((position + 3) << 8))" 'domain 0' \
            "drm_render_minor $((128 + position))" "unique_id $((${serial:+serial * 1000003 + position}))"
        amd_put "$nodes/$((position + 1))/mem_banks/0/properties" "size_in_bytes $((total << 20))"
        : >"$root/dev/dri/renderD$((128 + position))"
        card=$(amd_card "$root" "$position")
        amd_put "$card/power/runtime_status" active
        amd_put "$card/mem_info_vram_total" $((total << 20))
        amd_put "$card/mem_info_vram_used" $((used << 20))
        amd_put "$card/gpu_busy_percent" "$percent"
        [ "$2" = integrated ] || amd_put "$card/mem_busy_percent" 0
        amd_put "$card/hwmon/hwmon$position/temp2_input" $((38000 + percent * 400))
        amd_put "$card/hwmon/hwmon$position/power1_input" $(((40 + percent * 2) * 1000000))
        amd_put "$card/hwmon/hwmon$position/power1_cap" 300000000
        [ -z "$pid" ] || amd_process "$root" $((1000 + position)) "$pid" $((used - idle)) "$name"
        position=$((position + 1))
    done
}

# amd_unpack ROOT CAPTURE: writes the files of a capture, whose rows are a path below /sys, a tab and
# a line of that file.
amd_unpack() {
    cut -f1 "$2" | sed "s|^|$1/sys/|; s|/[^/]*$||" | sort -u | xargs mkdir -p
    awk -F '\t' -v sys="$1/sys/" '{ print $2 >>(sys $1); close(sys $1) }' "$2"
}
