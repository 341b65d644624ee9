# shellcheck shell=dash disable=SC2034
# A job's record on its host; docs/contributing/job-records.md gives the format. Variables that outlive a function
# begin with gpufind_, so that none shares a name with the environment that a job inherits.

# with_records FUNCTION ARGUMENT...: a process id means nothing without its boot and its machine.
with_records() {
    gpufind_records=$HOME/.local/state/gpufind/jobs gpufind_marker=GPUFIND_RECORD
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

# write_description ID KIND JSON LOG: needs read_time, and a umask of 077. A full disk leaves no empty file,
# and does not cost a job the description that it had while it waited.
write_description() {
    local file="$gpufind_records/$1.job"
    [ ! -f "$file" ] || file=$file.$$.sh
    printf '%s\n%s %s %s\n%s\n' "$3" "$2" "$gpufind_ms" "$gpufind_machine" "$4" >"$file" && [ -s "$file" ] &&
        { [ "${file%.job}" != "$file" ] || mv -f "$file" "$gpufind_records/$1.job"; } && return
    rm -f "$file"
    return 1
}

# with_variable NAME ID [PID]: prints the processes that were started with NAME=ID.
with_variable() {
    # shellcheck disable=SC2086
    LC_ALL=C grep -lsE "\b$1=$2([^0-9a-z]|\$)" /proc/${3:-[0-9]*}/environ | cut -d/ -f3
}

# job_processes ID LEADER [ROLE]: prints the job's live processes, even those that have left the session
# or group of LEADER or cleared their environment. The wrapper and its helpers, which have GPUFIND_WRAPPER
# or its name, are not among them. Nor is a tmux or screen server, where unrelated sessions may run: the
# ROLE "server" prints those, and "spared" all that runs in them. The private server of `gpufind shell`,
# which has GPUFIND_SERVER, is the job's own, and so are its windows.
job_processes() {
    local table pid
    table=$(cat /proc/[0-9]*/stat 2>/dev/null)
    for pid in $(
        {
            with_variable GPUFIND_WRAPPER "$1" | sed 's/^/wrapper /'
            with_variable "$gpufind_marker" "$1" | sed 's/^/job /'
            case $table in
            *'(tmux'* | *'(screen'*)
                with_variable '(TMUX|STY)' '[^=]*' | sed 's/^/window /'
                with_variable TMUX "/tmp/gpufind-shell-$1" | sed 's/^/pane /'
                with_variable GPUFIND_SERVER "$1" | sed 's/^/private /'
                ;;
            esac
            printf '%s\n' "$table"
        } | awk -v leader="$2" -v wanted="${3:-own}" '
            $1 == "wrapper" { helper[$2]; next }
            $1 == "job" { member[$2]; next }
            $1 == "window" { window[$2]; next }
            $1 == "private" { private[$2] }
            $1 == "private" || $1 == "pane" { delete window[$2]; next }
            {
                pid = $1; name[pid] = $2; sub(/^.*\) /, "")
                if ($1 == "Z" || pid !~ /^[0-9]+$/) next
                parent[pid] = $2; session[pid] = $4
                if ($3 == leader || $4 == leader) led[pid]
                if (name[pid] ~ /^\((tmux|screen)[-:)]/ && $4 == pid && $5 == 0 && $2 != leader) server[pid]
            }
            END {
                for (pid in led)
                    if (name[pid] == name[leader] && name[pid] ~ /^\(job-/) helper[pid]
                for (grown = 1; grown--;)
                    for (pid in parent)
                        if (!(pid in member || pid in helper) && (pid in led ||
                            session[pid] in member || parent[pid] in member || parent[pid] in helper)) {
                            member[pid]
                            grown = 1
                        }
                for (pid in server)
                    if (pid in member && !(pid in private)) { role[pid] = "server"; serves = 1 }
                for (grown = serves; grown-- > 0;)
                    for (pid in member)
                        if (pid in parent && !(pid in role) && (parent[pid] in role || session[pid] in role ||
                            (pid in window && !(pid in led)))) {
                            role[pid] = "spared"
                            grown = 1
                        }
                for (pid in member)
                    if (pid in parent && !(pid in helper) && (pid in role ? role[pid] : "own") == wanted) print pid
            }'
    ); do
        ! kill -0 "$pid" 2>/dev/null || echo "$pid"
    done
}

# name_processes PID...: prints "NAME (PID)" for the first five.
name_processes() {
    local pid name text='' count=0
    for pid; do
        read -r name 2>/dev/null <"/proc/$pid/comm" || continue
        [ $((count += 1)) -gt 5 ] || text="$text${text:+, }$name ($pid)"
    done
    [ $count -le 5 ] || text="$text and $((count - 5)) more"
    printf '%s' "$text" | LC_ALL=C tr -c ' -[]-~' '?'
}

# name_multiplexers ID LEADER
name_multiplexers() {
    # shellcheck disable=SC2046
    name_processes $(job_processes "$1" "$2" server)
}

# signal_processes SIGNAL ID SESSION: fails if the job has no process. The oldest go first, or else a
# script could see its command die, and start the next one before it is told itself.
signal_processes() {
    # shellcheck disable=SC2046
    set -- "$1" $(job_processes "$2" "$3" | sort -n)
    [ $# -gt 1 ] || return
    kill -s "$@" 2>/dev/null || true
}

# mark_killed ID
mark_killed() {
    ln -sT killed "$gpufind_records/$1.kill" 2>/dev/null
}
