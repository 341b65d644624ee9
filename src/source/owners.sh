# shellcheck shell=dash
# The owners and ages of processes. Unlike ps, this never reads a command line, which hangs if the
# process is stuck in a driver.

# show_start PID: prints "start PID TICKS", in hundredths of a second since the boot.
show_start() {
    local line
    IFS= read -r line 2>/dev/null <"/proc/$1/stat" || return
    # shellcheck disable=SC2086
    set -- "$1" ${line##*) }
    [ -n "${21}" ] && echo "start $1 ${21}"
}

# show_owners WORD...: for each word that is a live process id, prints its start and
# "/proc/PID UID USER". The start of "self", a shell that has just begun, stands for the present.
show_owners() {
    local word folders=''
    for word; do
        case $word in
        '' | *[!0-9]*) continue ;;
        esac
        case "$folders " in
        *"/$word "*) continue ;;
        esac
        ! show_start "$word" || folders="$folders /proc/$word"
    done
    [ -n "$folders" ] || return 0
    show_start self
    # shellcheck disable=SC2086
    stat -c '%n %u %U' $folders 2>/dev/null
}
