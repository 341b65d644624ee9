# shellcheck shell=sh
# Sets $smi to the program. A non-interactive PATH often lacks its folder.
export LC_ALL=C
if [ -z "$smi" ]; then
    smi=nvidia-smi
    PATH=$PATH:/usr/bin:/usr/local/bin:/usr/lib/wsl/lib:/usr/local/nvidia/bin:/opt/bin
    PATH=$PATH:/run/current-system/sw/bin:/usr/sbin
fi
case $smi in
\~/*) smi=$HOME/${smi#??} ;;
esac

# Sets $ticks to when process $1 started, in hundredths of a second since the boot.
read_start() {
    ticks=
    IFS= read -r line 2>/dev/null <"/proc/$1/stat" || return
    # shellcheck disable=SC2086
    set -- ${line##*) }
    ticks=${20}
    [ -n "$ticks" ]
}

# For each process id among the words given, prints "age PID SECONDS" and "/proc/PID UID USER".
# Unlike ps, this never reads a command line, which hangs when its process is stuck in a driver.
show_owners() {
    read_start self
    now=$ticks folders=
    for word; do
        case $word in
        '' | *[!0-9]*) continue ;;
        esac
        case "$folders " in
        *"/$word "*) continue ;;
        esac
        read_start "$word" || continue
        echo "age $word $((now > ticks ? (now - ticks) / 100 : 0))"
        folders="$folders /proc/$word"
    done
    # shellcheck disable=SC2086
    [ -z "$folders" ] || stat -c '%n %u %U' $folders 2>/dev/null
}
