# shellcheck shell=dash
# Prints nvidia-smi's plain table, the owner of each process in it, and the output of -L.

# A call that hangs in the driver cannot be killed, so another must not queue behind it.
driver_is_stuck() {
    ps -e -o s= -o etimes= -o comm= 2>/dev/null |
        awk '$1 == "D" && $2 >= 1 && $3 == "nvidia-smi" { found = 1 } END { exit !found }'
}

# copy_lines COMMAND...: copies its input, then runs COMMAND with more arguments: the lines that name
# GPUs as one, and then each word of the process table.
# Each write becomes a packet, so lines go out in batches. They do not all wait for the end, so that
# endless output meets the client's limit instead of filling the host's memory.
copy_lines() {
    local line lines='' count=0 in_processes='' models='' words=''
    while IFS= read -r line; do
        lines="$lines$line
"
        if [ $((count += 1)) -ge 200 ]; then
            printf %s "$lines"
            lines='' count=0
        fi
        case $in_processes$line in
        '| Processes:'* | '| Compute processes:'*) in_processes=+ ;;
        '+|'*) words="$words $line" ;;
        '| '*[0-9]'  '[A-Z]*'|'*:*'|'* | '| '*Orin*) models="$models$line
" ;;
        esac
    done
    printf %s "$lines"
    # shellcheck disable=SC2086
    "$@" "$models" $words
}

# after_table SMI WANT_FABRIC MODEL_LINES WORD...
after_table() {
    show_extras_for "$1" "$2" "$3"
    shift 3
    section optional
    section owners
    show_owners "$@"
}

# show_table SMI WANT_FABRIC
show_table() {
    local status
    section table
    {
        "$1" 2>&1 </dev/null
        status=$?
        section status
        echo "$status"
    } | copy_lines after_table "$1" "$2"
}

# read_table SMI WANT_LIST WAS_STUCK WANT_FABRIC: the last three are "yes" or empty.
read_table() {
    if [ -n "$3" ] && driver_is_stuck; then
        section stuck
    elif [ -z "$2" ]; then
        show_table "$1" "$4"
    else
        # -L runs beside the table, and its output waits in the pipe.
        "$1" -L 2>/dev/null | {
            show_table "$1" "$4"
            section list
            copy_lines true
        }
    fi
}
