# shellcheck shell=sh disable=SC2154
# The CSV queries, for what the table could not give. Given: $smi, $want_gpus.
set -f

if [ -n "$want_gpus" ]; then
    fields=index,uuid,pci.bus_id,name,memory.used,memory.total,utilization.gpu,compute_mode
    fields=$fields,temperature.gpu,power.draw,power.limit
    # Drivers older than MIG refuse the whole query for that one field.
    gpus=$("$smi" --query-gpu="$fields,mig.mode.current" --format=csv 2>&1)
    status=$?
    if [ "$status" -eq 2 ]; then
        gpus=$("$smi" --query-gpu="$fields" --format=csv 2>&1)
        status=$?
    fi
    section gpus
    [ "$status" -ge 128 ] || printf '%s\n' "$gpus"
fi

section optional
apps=$("$smi" --query-compute-apps=gpu_uuid,pid,used_memory,process_name --format=csv 2>/dev/null) ||
    return
section apps
printf '%s\n' "$apps"
section app-owners
IFS=', 
'
# shellcheck disable=SC2086
show_owners $apps
