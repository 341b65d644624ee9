# shellcheck shell=dash
# The CSV queries of nvidia-smi, for what its table could not give.

# query_gpus SMI
query_gpus() {
    local gpus status more fields=index,uuid,pci.bus_id,name,memory.used,memory.total,utilization.gpu
    local health=,ecc.errors.uncorrected.volatile.total,persistence_mode,display_active
    fields=$fields,compute_mode,temperature.gpu,power.draw,power.limit
    # A driver refuses the whole query if it does not know one of the fields.
    for more in "$health,mig.mode.current" "$health" ,mig.mode.current ''; do
        gpus=$("$1" --query-gpu="$fields$more" --format=csv 2>&1)
        status=$?
        [ "$status" -eq 2 ] || break
    done
    section gpus
    [ "$status" -ge 128 ] || printf '%s\n' "$gpus"
    show_extras_for "$1" yes "$gpus"
}

# read_queries SMI WANT_GPUS: the second is "yes" or empty.
read_queries() {
    local apps IFS=', 
'
    [ -z "$2" ] || query_gpus "$1"
    section optional
    apps=$("$1" --query-compute-apps=gpu_uuid,pid,used_memory,process_name --format=csv 2>/dev/null) ||
        return
    section apps
    printf '%s\n' "$apps"
    section app-owners
    # shellcheck disable=SC2086
    show_owners $apps
}
