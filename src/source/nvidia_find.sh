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

# Prints the owner, age and command of each number among the words given.
show_owners() {
    pids=
    for word; do
        case $word in
        0* | *[!0-9]* | ????????*) ;;
        *) pids=$pids,$word ;;
        esac
    done
    [ -n "$pids" ] || return 0
    # The last column only keeps the one before it to its width.
    ps -ww -o pid= -o etimes= -o ruser:96= -o args:256= -o s= -q "${pids#,}" 2>/dev/null && return
    for word; do
        case $word in
        *[!0-9]*) ;;
        *) [ ! -d "/proc/$word" ] || stat -c "$word - %U  - -" "/proc/$word" 2>/dev/null ;;
        esac
    done
}
