# shellcheck shell=sh disable=SC2154
# The plain table, each process's owner, and -L. Given: $smi, $want_list, $was_stuck.
set -f

# A call that hangs in the driver cannot be killed, so another must not queue behind it.
if [ -n "$was_stuck" ] && ps -e -o s= -o etimes= -o comm= 2>/dev/null |
    awk '$1 == "D" && $2 >= 1 && $3 == "nvidia-smi" { found = 1 } END { exit !found }'; then
    section stuck
    return
fi

# Passing the table on line by line lets endless output meet the client's limit, not the host's.
show_table() {
    section table
    {
        "$smi" 2>&1 </dev/null
        status=$?
        section status
        echo "$status"
    } | {
        in_processes=
        while IFS= read -r line; do
            printf '%s\n' "$line"
            # shellcheck disable=SC2086
            case $in_processes$line in
            '| Processes:'* | '| Compute processes:'*) in_processes=+ ;;
            '+|'*) set -- "$@" $line ;;
            esac
        done
        section optional
        section owners
        show_owners "$@"
    }
}

if [ -z "$want_list" ]; then
    show_table
    return
fi

# -L runs beside the table, and its output waits in the pipe.
"$smi" -L 2>/dev/null | {
    show_table
    section list
    while IFS= read -r line; do printf '%s\n' "$line"; done
}
