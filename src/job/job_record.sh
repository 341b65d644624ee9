# shellcheck shell=dash disable=SC2034
# A job's record on its host; docs/job-records.md gives the format. Variables that outlive a function
# begin with gpufind_, so that none shares a name with the environment that a job inherits.

# with_records FUNCTION ARGUMENT...: a process id means nothing without its boot and its machine.
with_records() {
    gpufind_records=$HOME/.local/state/gpufind/jobs
    read -r gpufind_boot 2>/dev/null </proc/sys/kernel/random/boot_id || gpufind_boot=unknown
    read -r gpufind_machine 2>/dev/null </proc/sys/kernel/hostname || gpufind_machine=unknown
    "$@"
}

# read_time: sets gpufind_ms, which is 0 if date prints nonsense, and gpufind_date. Not every date
# has %N, pads it, or takes a width for it.
read_time() {
    gpufind_date=$(date '+%s .%N %Y-%m-%d %H:%M:%S %z' 2>/dev/null) ||
        gpufind_date=$(date '+%s . %Y-%m-%d %H:%M:%S %z')
    # shellcheck disable=SC2086
    set -- $gpufind_date
    gpufind_date="$3 $4 $5"
    case $1$2 in
    *[!0-9.]* | .*) set -- "$1" . ;;
    esac
    case $1/$2 in
    /* | *[!0-9]*/*) gpufind_ms=0 ;;
    */.?????????) gpufind_ms=$1${2#.} && gpufind_ms=${gpufind_ms%??????} ;;
    *) gpufind_ms=${1}000 ;;
    esac
}

# enter_folder FOLDER: it may begin with ~.
enter_folder() {
    case $1 in
    \~ | \~/*) set -- "$HOME${1#?}" ;;
    esac
    cd -- "$1" 2>/dev/null || return
}

# make_private FOLDER
make_private() {
    [ -d "$1" ] || (umask 077 && mkdir -p "$1")
}

# write_description ID KIND JSON LOG: needs read_time, and a umask of 077.
write_description() {
    printf '%s\n%s %s %s\n%s\n' "$3" "$2" "$gpufind_ms" "$gpufind_machine" "$4" >"$gpufind_records/$1.job"
}

# with_variable NAME ID [PID]: prints the processes that were started with NAME=ID.
with_variable() {
    # shellcheck disable=SC2086
    LC_ALL=C grep -lsE "$1=$2([^0-9a-z]|\$)" /proc/${3:-[0-9]*}/environ | cut -d/ -f3
}

# job_processes ID SESSION: prints the job's live processes, even those that have left its session or
# cleared their environment. The wrapper and its helpers, which have GPUFIND_WRAPPER, are not among them.
job_processes() {
    local table pid
    table=$(cat /proc/[0-9]*/stat 2>/dev/null)
    for pid in $(
        {
            with_variable GPUFIND_WRAPPER "$1" | sed 's/^/wrapper /'
            with_variable GPUFIND_RECORD "$1" | sed 's/^/job /'
            printf '%s\n' "$table"
        } | awk -v leader="$2" '
            $1 == "wrapper" { helper[$2]; next }
            $1 == "job" { member[$2]; next }
            { pid = $1; sub(/^.*\) /, ""); if ($1 != "Z" && pid ~ /^[0-9]+$/) { parent[pid] = $2; session[pid] = $4 } }
            END {
                for (grown = 1; grown--;)
                    for (pid in parent)
                        if (!(pid in member || pid in helper) && (session[pid] == leader ||
                            session[pid] in member || parent[pid] in member || parent[pid] in helper)) {
                            member[pid]
                            grown = 1
                        }
                for (pid in member)
                    if (pid in parent && !(pid in helper)) print pid
            }'
    ); do
        ! kill -0 "$pid" 2>/dev/null || echo "$pid"
    done
}

# signal_processes SIGNAL ID SESSION: fails if the job has no process.
signal_processes() {
    # shellcheck disable=SC2046
    set -- "$1" $(job_processes "$2" "$3")
    [ $# -gt 1 ] || return
    kill -s "$@" 2>/dev/null || true
}

# mark_killed ID
mark_killed() {
    ln -sT killed "$gpufind_records/$1.kill" 2>/dev/null
}
