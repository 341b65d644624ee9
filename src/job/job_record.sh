# shellcheck shell=dash
# A job's record on its host. A job that outlives its client has two links, each made at most once:
#   ID.start  "PID BOOT MILLISECONDS" by its wrapper, or "never" by a client that gave up on the job
#   ID.end    "STATUS MILLISECONDS"

# with_records FUNCTION ARGUMENT...: calls FUNCTION with the folder of the records, this boot's id
# and the arguments. A process id means nothing without the boot that it belongs to.
with_records() {
    local function="$1" boot
    shift
    IFS= read -r boot 2>/dev/null </proc/sys/kernel/random/boot_id || boot=unknown
    "$function" "$HOME/.local/state/gpufind/jobs" "$boot" "$@"
}

milliseconds() {
    date +%s%3N
}

# enter_folder FOLDER: it may begin with ~.
enter_folder() {
    case $1 in
    \~ | \~/*) set -- "$HOME${1#?}" ;;
    esac
    cd -- "$1" 2>/dev/null || return
}

# signal_session SIGNAL PID: reaches the wrapper's whole session, since programs such as timeout
# leave the process group. A wrapper that leads neither has its children signalled.
signal_session() {
    { pkill "-$1" -s "$2" || kill -s "$1" -- "-$2" || pkill "-$1" -P "$2"; } 2>/dev/null
}
