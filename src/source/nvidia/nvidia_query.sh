# shellcheck shell=dash
# The CSV queries of nvidia-smi, for what its table does not give.

# Endless output must meet the client's limit instead of filling the host's memory. Call it in a subshell.
cap_output() {
    exec head -c 4000000
}

# with_status SECTION COMMAND...: prints the command's output, and then its status as that section.
with_status() {
    local name="$1"
    shift
    "$@" 2>&1 </dev/null
    set -- "$?"
    section "$name"
    echo "$1"
}

# query_gpus SMI: asks for $fields.
query_gpus() {
    with_status gpus-status "$1" --query-gpu="$fields" --format=csv
}

# show_gpus SMI: prints $gpus, the answer to query_gpus. A driver refuses the whole query for one
# field that it does not know, and is then asked again without it.
show_gpus() {
    while drop_refused_field "$gpus"; do
        gpus=$(query_gpus "$1" | cap_output)
    done
    section fields
    echo "$fields"
    section gpus
    printf '%s\n' "$gpus"
}

# show_model_facts ROOT TEXT: what only a few models need. Other hosts are spared the time.
show_model_facts() {
    case $2 in
    *' GB10'* | *Thor* | *Orin*)
        section meminfo
        grep ^Mem /proc/meminfo
        ;;
    esac
    case $2 in
    *' G'[HB][2-9]00*)
        section pid-namespace
        readlink "$1/proc/self/ns/pid"
        ;;
    esac
}

# read_queries SMI ROOT WANT_GPUS: stands in for a table that cannot be read. WANT_GPUS is "yes" or
# empty.
read_queries() {
    local fields gpus apps IFS=', 
'
    if [ -n "$3" ]; then
        choose_fields ''
        gpus=$(query_gpus "$1" | cap_output)
        show_gpus "$1"
        show_model_facts "$2" "$gpus"
    fi
    section enough
    apps=$("$1" --query-compute-apps=gpu_uuid,pid,used_memory,process_name --format=csv 2>/dev/null) ||
        return
    section apps
    printf '%s\n' "$apps"
    section optional
    section app-owners
    # shellcheck disable=SC2086
    show_owners $apps
}
