# shellcheck shell=dash
# Prints nvidia-smi's plain table, the owner of each process in it, and the output of -L.

# A call that hangs in the driver cannot be killed, so another must not queue behind it.
driver_is_stuck() {
    ps -e -o s= -o etimes= -o comm= 2>/dev/null |
        awk '$1 == "D" && $2 >= 1 && $3 == "nvidia-smi" { found = 1 } END { exit !found }'
}

# show_mps ROOT: an MPS daemon that has had no client yet shows only by its socket.
show_mps() {
    [ ! -e "${CUDA_MPS_PIPE_DIRECTORY:-$1/tmp/nvidia-mps}/control" ] || section mps
}

# Endless output must meet the client's limit instead of filling the host's memory.
cap_output() {
    head -c 4000000
}

# after_table SMI WANT_FABRIC TABLE WANT_LIST: prints the sections that the table's lines call for,
# and if WANT_LIST is "yes" the output of -L, which is the function's input.
after_table() {
    local line models='' words='' in_processes='' IFS='
'
    for line in $3; do
        case $in_processes$line in
        '| Processes:'* | '| Compute processes:'*) in_processes=+ ;;
        '+|'*) words="$words $line" ;;
        '| '*[0-9]'  '[A-Z]*'|'*:*'|'* | '| '*Orin*) models="$models$line$IFS" ;;
        esac
    done
    show_extras_for "$1" "$2" "$models"
    section optional
    if [ -n "$4" ]; then
        section list
        cap_output
    fi
    section owners
    IFS=' '
    # shellcheck disable=SC2086
    show_owners $words
}

# run_table SMI
run_table() {
    "$1" 2>&1 </dev/null
    set -- "$?"
    section status
    echo "$1"
}

# show_table SMI WANT_FABRIC WANT_LIST: the shell takes the table in one piece, since its `read` would
# cost a system call for each byte.
show_table() {
    local table
    section table
    table=$(run_table "$1" | cap_output)
    printf '%s\n' "$table"
    after_table "$1" "$2" "$table" "$3"
}

# read_table SMI WANT_LIST WAS_STUCK WANT_FABRIC: the last three are "yes" or empty.
read_table() {
    if [ -n "$3" ] && driver_is_stuck; then
        section stuck
    elif [ -z "$2" ]; then
        show_table "$1" "$4" ''
    else
        # -L runs beside the table, and its output waits in the pipe.
        "$1" -L 2>/dev/null | show_table "$1" "$4" yes
    fi
}
