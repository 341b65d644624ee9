# shellcheck shell=dash
# Prints nvidia-smi's plain table, one query of the GPUs, and the owner of each process. A call can
# take seconds, so only a host with MIG, or one whose query fails, gets a third.

# A call that hangs in the driver cannot be killed, so another must not queue behind it.
driver_is_stuck() {
    ps -e -o s= -o etimes= -o comm= 2>/dev/null |
        awk '$1 == "D" && $2 >= 1 && $3 == "nvidia-smi" { found = 1 } END { exit !found }'
}

# show_mps ROOT: an MPS daemon that has had no client yet shows only by its socket.
show_mps() {
    [ ! -e "${CUDA_MPS_PIPE_DIRECTORY:-$1/tmp/nvidia-mps}/control" ] || section mps
}

# show_table SMI: prints the table, and keeps it in $table. The shell takes it in one piece, since
# its `read` would cost a system call for each byte.
show_table() {
    section table
    table=$(with_status status "$1" | cap_output)
    printf '%s\n' "$table"
}

# show_query SMI: prints the answer to query_gpus, which is the function's input.
show_query() {
    # A field about health may withhold a GPU, so the table alone is enough only without them.
    case $fields in
    *fabric* | *recovery*) ;;
    *) section enough ;;
    esac
    gpus=$(cap_output)
    show_gpus "$1"
}

# A row's first number is its GPU's index, which must not be looked up as a process.
show_process_owners() {
    local line words='' in_processes='' IFS='
'
    for line in $table; do
        case $in_processes$line in
        '| Processes:'* | '| Compute processes:'*) in_processes=+ ;;
        '+|'*[0-9]*) words="$words ${line#*[0-9] }" ;;
        esac
    done
    IFS=' '
    section owners
    # shellcheck disable=SC2086
    show_owners $words
}

# needs_list: only -L names MIG instances, and gives the UUIDs where the query has failed.
needs_list() {
    case $table in
    *'| MIG devices:'*) return 0 ;;
    *'| GPU '*) ;;
    *) return 1 ;;
    esac
    case $gpus in
    '' | *'index, '*) false ;;
    esac
}

# show_rest SMI ROOT: prints the sections that $table and $gpus call for.
show_rest() {
    show_model_facts "$2" "$table$gpus"
    if needs_list; then
        section enough
        section list
        "$1" -L 2>/dev/null </dev/null | cap_output
    fi
    section optional
    show_process_owners
}

# read_host SMI ROOT FIELDS WANT_QUERY WAS_STUCK: FIELDS are those that the driver took last time,
# and may be empty. The last two are "yes" or empty.
read_host() {
    local fields="$3" table gpus='' version=''
    if [ -n "$5" ] && driver_is_stuck; then
        section stuck
        return
    fi
    if [ -z "$fields" ] && read -r version 2>/dev/null <"$2/sys/module/nvidia/version"; then
        choose_fields "$version"
    fi
    if [ -z "$4" ]; then
        show_table "$1"
        show_rest "$1" "$2"
    elif [ -n "$fields" ]; then
        # The query runs beside the table, and its output waits in the pipe.
        query_gpus "$1" | { show_table "$1"; show_query "$1"; show_rest "$1" "$2"; }
    else
        show_table "$1"
        case $table in
        *'| NVIDIA-SMI '*) version=${table#*'| NVIDIA-SMI '} ;;
        esac
        choose_fields "$version"
        query_gpus "$1" | { show_query "$1"; show_rest "$1" "$2"; }
    fi
}
