# shellcheck shell=dash
# The owners, jobs, ages and arguments of processes. Call set_up_owners first.

# set_up_owners ROOT WANT_ARGUMENTS: the second is "yes" or empty.
set_up_owners() {
    owners_root=$1 owners_want_arguments=$2
}

# read_stat PID: sets the caller's `line` to the fields after the process's name, which may hold ") ".
# One ${line##*) } would take a time that grows with the square of the line's length.
read_stat() {
    IFS= read -r line 2>/dev/null <"/proc/$1/stat" || return
    while :; do
        case $line in
        *') '*) line=${line#*) } ;;
        *) return 0 ;;
        esac
    done
}

# show_start PID: prints "start PID TICKS", in hundredths of a second since the boot, and sets $state.
show_start() {
    local line
    read_stat "$1" || return
    # shellcheck disable=SC2086
    set -- "$1" $line
    state=$2
    [ -n "${21}" ] && echo "start $1 ${21}"
}

# show_job_of PID: prints "job PID ID" if the process descends from a job's wrapper, which is called
# job-ID, or is in the wrapper's session, as an orphan is. Every account may read that much.
show_job_of() {
    local process="$1" pid="$1" line sessions='' steps=0 IFS=' '
    while [ $((steps += 1)) -le 64 ] && [ "$pid" -gt 1 ] && read_stat "$pid"; do
        show_if_wrapper "$process" "$pid" && return
        # shellcheck disable=SC2086
        set -- $line
        pid=$2 sessions="$sessions $4"
    done
    for pid in $sessions; do
        show_if_wrapper "$process" "$pid" && return
    done
} 2>/dev/null

# show_if_wrapper PROCESS PID: the wrappers of a job's further ranks are called job-IDn1 and so on.
show_if_wrapper() {
    local name
    read -r name <"/proc/$2/comm" && [ "${name#job-}" != "$name" ] || return
    name=${name#job-}
    name=${name%n*}
    case $name in
    '' | *[!0-9a-f]*) return 1 ;;
    esac
    echo "job $1 $name"
}

# show_arguments PID,...: prints "arguments PID TEXT". Reading a command line hangs if the process is
# stuck in a driver. So ps is not waited for, and -q keeps it away from all other processes.
show_arguments() {
    # shellcheck disable=SC2016
    { LC_ALL=C.UTF-8 timeout -s KILL 1 ps -ww -o pid= -o args= -q "$1" & } |
        timeout 0.5 awk '{ sub(/^ +/, ""); print "arguments", substr($0, 1, 1000) }'
} 2>/dev/null

# is_daemon /proc/PID: whether show_people is sure to find nothing, as for a display server. A mount's id
# belongs to one namespace, so the first mount tells, and a container's id has 64 digits.
is_daemon() {
    local own line
    read -r own <"$owners_root/proc/self/mountinfo" && read -r line <"$owners_root$1/mountinfo" &&
        [ "$line" = "$own" ] || return
    read -r line <"$owners_root$1/loginuid"
    [ "$line" = 4294967295 ] || [ "$line" = 0 ] || return
    while read -r line; do
        [ "${#line}" -lt 64 ] || return
    done <"$owners_root$1/cgroup"
} 2>/dev/null

# show_accounts FOLDER...: prints "/proc/PID UID USER", and looks into the processes whose account
# names nobody. Ids of under three digits are passed over, since MIG instances' ids come among them.
show_accounts() {
    local line nameless='' IFS='
'
    for line in $(stat -c '%n %u %U' "$@" 2>/dev/null); do
        printf '%s\n' "$line"
        case $line in
        /proc/[0-9][0-9][0-9]*' 0 '* | /proc/[0-9][0-9][0-9]*' UNKNOWN')
            is_daemon "${line%% *}" || nameless="$nameless ${line%% *}"
            ;;
        esac
    done
    [ -z "$nameless" ] || show_people "$owners_root" "$nameless"
}

# show_owners WORD...: prints what is known of each word that is a live process id. The start of
# "self", a shell that has just begun, stands for the present.
show_owners() {
    local word state folders='' awake=''
    for word; do
        case $word in
        '' | *[!0-9]*) continue ;;
        esac
        case "$folders " in
        *"/$word "*) continue ;;
        esac
        show_start "$word" || continue
        folders="$folders /proc/$word"
        # A second script has no listing of claims, and so always looks.
        [ "${claims_have_lease:-yes}" = no ] || show_job_of "$word"
        [ "$state" = D ] || awake=$awake,$word
    done
    [ -n "$folders" ] || return 0
    show_start self
    # shellcheck disable=SC2086
    show_accounts $folders
    [ -z "$owners_want_arguments" ] || [ -z "$awake" ] || show_arguments "${awake#,}"
}
