# shellcheck shell=sh disable=SC2154
# The plain table, each process's owner, and -L. Given: $smi, $want_list, $was_stuck.
set -f

# A call that hangs in the driver cannot be killed, so another must not queue behind it.
if [ -n "$was_stuck" ] && ps -e -o s= -o etimes= -o comm= 2>/dev/null |
    awk '$1 == "D" && $2 >= 1 && $3 == "nvidia-smi" { found = 1 } END { exit !found }'; then
    section stuck
    return
fi

# Each write becomes a packet, so lines are passed on in batches. Not all at the end, so that
# endless output meets the client's limit instead of filling the host's memory.
pass_line() {
    batch="$batch$line
"
    [ "${#batch}" -lt 16000 ] || pass_batch
}

pass_batch() {
    printf %s "$batch"
    batch=
}

show_table() {
    section table
    {
        "$smi" 2>&1 </dev/null
        status=$?
        section status
        echo "$status"
    } | {
        in_processes='' batch=''
        while IFS= read -r line; do
            pass_line
            # shellcheck disable=SC2086
            case $in_processes$line in
            '| Processes:'* | '| Compute processes:'*) in_processes=+ ;;
            '+|'*) set -- "$@" $line ;;
            esac
        done
        pass_batch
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
    batch=
    while IFS= read -r line; do pass_line; done
    pass_batch
}
