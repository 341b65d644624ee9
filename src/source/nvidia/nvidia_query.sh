# shellcheck shell=dash
# The CSV queries of nvidia-smi, for what its table could not give.

# query_gpus SMI
query_gpus() {
    local gpus status fields=index,uuid,pci.bus_id,name,memory.used,memory.total,utilization.gpu,compute_mode
    fields=$fields,temperature.gpu,power.draw,power.limit
    # Drivers older than MIG refuse the whole query because of that one field.
    gpus=$("$1" --query-gpu="$fields,mig.mode.current" --format=csv 2>&1)
    status=$?
    if [ "$status" -eq 2 ]; then
        gpus=$("$1" --query-gpu="$fields" --format=csv 2>&1)
        status=$?
    fi
    section gpus
    [ "$status" -ge 128 ] || printf '%s\n' "$gpus"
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
