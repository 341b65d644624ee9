# shellcheck shell=dash disable=SC2154
# Runs the user's on-end and notify commands. A shell that has the wrapper's definitions may call notify
# and last_lines without being a job.

# hide_gpus FORMAT: prints FORMAT with each variable that chooses GPUs, and the value that chooses none.
# ROCm may take an empty value for no choice at all.
hide_gpus() {
    local name value
    for name in GPUFIND_GPU_UUIDS CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES NVIDIA_VISIBLE_DEVICES \
        $( (set_variables && command -p env) | sed -n 's/^\([A-Z][A-Z0-9_]*_VISIBLE_DEVICES\)=.*/\1/p'); do
        case $name in
        *NVIDIA_*) value=none ;;
        *CUDA_* | GPUFIND_*) value='' ;;
        *) value=-1 ;;
        esac
        # shellcheck disable=SC2059
        printf "$1" "$name" "$value"
    done
}

# run_hook SHELL TEXT EVENT: gives the text a minute. Anyone can read a program's arguments, so the text
# travels in a variable. The GPUs are hidden after the shell's start-up files, which may choose some.
# shellcheck disable=SC2016
run_hook() (
    case $1 in
    *csh) set -- "$@" "$(hide_gpus 'setenv %s "%s"; ')"'eval $GPUFIND_HOOK:q' ;;
    *) set -- "$@" "$(hide_gpus 'export %s="%s"; ')"'eval "$GPUFIND_HOOK"' ;;
    esac
    set -- "$@" "$(command -v timeout)" "$gpufind_status" "$gpufind_log"
    [ -z "$gpufind_umask" ] || umask "$gpufind_umask"
    set_variables
    export GPUFIND_HOOK="$2" GPUFIND_EVENT="$3" GPUFIND_JOB_STATUS="$6" GPUFIND_JOB_LOG="$7"
    exec ${5:+"$5" -s KILL 60} "$1" -c "$4" 3>&- 4>&-
)

# tell_hook_failed NAME STATUS
tell_hook_failed() {
    case $2 in
    137) echo "gpufind: the $1 command was killed; it may run for a minute" ;;
    *) echo "gpufind: the $1 command failed with status $2" ;;
    esac
}

run_on_end() {
    [ -n "$gpufind_on_end" ] || return 0
    [ -z "$gpufind_has_peers" ] || exec 4>&- # in the background, it must not keep the client
    run_hook "${SHELL:-sh}" "$gpufind_on_end" ended </dev/null >>"$gpufind_log" 2>&1 ||
        tell_hook_failed on-end $? >>"$gpufind_log"
}

# plain_text: passes on what a terminal would leave of each line, as at most about 300 bytes of valid
# UTF-8 without control characters. Drops empty lines.
plain_text() {
    LC_ALL=C tr '\000\t' '? ' | LC_ALL=C awk '
        BEGIN {
            more = "[\200-\277]"
            character = "^([ -~]|\302[\240-\277]|[\303-\337]" more "|(\340[\240-\277]|\355[\200-\237]|" \
                "[\341-\354\356\357]" more "|(\360[\220-\277]|[\361-\363]" more "|\364[\200-\217])" more ")" more ")"
        }
        {
            gsub("\033\\[[0-9;?]*[A-Za-z]", "")
            for (last = split($0, drawn, "\r"); last > 0 && drawn[last] !~ /[^ ]/;) last--
            if (!last) next
            rest = substr(drawn[last], 1, 310)
            for (line = ""; rest != "" && length(line) < 300; rest = substr(rest, (RSTART ? RLENGTH : 1) + 1))
                line = line (match(rest, character) ? substr(rest, 1, RLENGTH) : "?")
            print line (rest == "" ? "" : "...")
        }'
}

# last_lines LOG: without the wrapper's heading and ending. They are indented, since mail programs obey a
# line that begins with ~ or a dot.
last_lines() {
    tail -c 65536 -- "$1" | plain_text |
        LC_ALL=C grep -vE '^gpufind: (job [0-9a-z-]+(:| ended at)|started at|commit) ' | tail -n 10 | LC_ALL=C sed 's/^/  /'
} 2>/dev/null

# A shell quotes the text that it cannot run, so the longer words of the notify command are hidden.
hide_notify_words() {
    GPUFIND_HOOK=$gpufind_notify LC_ALL=C awk '
        BEGIN { count = split(ENVIRON["GPUFIND_HOOK"], words, "[^A-Za-z0-9_]+") }
        {
            for (line = ""; match($0, "[A-Za-z0-9_]+"); $0 = rest) {
                word = substr($0, RSTART, RLENGTH)
                rest = substr($0, RSTART + RLENGTH)
                for (i = 1; i <= count; i++)
                    if (length(words[i]) > 4 && index(word, words[i])) word = "***"
                line = line substr($0, 1, RSTART - 1) word
            }
            print line $0
        }'
}

# notify EVENT MESSAGE: returns within a minute, with 0. Complaints go to gpufind_log. The command's
# errors go to a file, since a process that it leaves behind would keep a pipe open.
notify() {
    local errors
    [ -n "$gpufind_notify" ] || return 0
    errors=$(mktemp) || errors=''
    printf '%s\n' "$2" | plain_text | run_hook /bin/sh "$gpufind_notify" "$1" 2>"${errors:-/dev/null}" || {
        tell_hook_failed notify $?
        head -c 4096 "$errors" | hide_notify_words | last_lines -
    } >>"$gpufind_log"
    rm -f "$errors"
    return 0
} >/dev/null 2>&1
