# shellcheck shell=sh disable=SC2034,SC2154
# What the scripts about jobs share. Given: $folder.
#
# A job that outlives its client has two links in $records, each made at most once:
#   ID.start  "GROUP BOOT MILLISECONDS" by its wrapper, or "never" by a client that gave up on it
#   ID.end    "STATUS MILLISECONDS"
records=$HOME/.local/state/gpufind/jobs
IFS= read -r boot 2>/dev/null </proc/sys/kernel/random/boot_id || boot=unknown
case $folder in
\~ | \~/*) folder=$HOME${folder#?} ;;
esac

milliseconds() {
    date +%s%3N
}

# Fails, saying why, unless a job could start here.
check_folder() {
    (cd -- "$folder") 2>/dev/null && return
    echo "no-folder"
    return 1
}

# signal_job SIGNAL PID: its whole session, since programs such as timeout leave the process group.
# A wrapper that leads neither has its children signalled.
signal_job() {
    { pkill "-$1" -s "$2" || kill -s "$1" -- "-$2" || pkill "-$1" -P "$2"; } 2>/dev/null
}
