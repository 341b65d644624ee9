# Changes the tools that the lab's hosts find on their PATH.

# lab_tool NAME SHELL_TEXT: every host runs this in place of the program.
lab_tool() {
    printf '#!/bin/sh\n%s\n' "$2" >"$LAB/bin/$1.new"
    chmod +x "$LAB/bin/$1.new"
    mv "$LAB/bin/$1.new" "$LAB/bin/$1"
}

# lab_clock N SECONDS: host N's date +%s is that far ahead from now on. Host 0 is this shell.
lab_clock() {
    local address=here
    [ "$1" = 0 ] || address=$(lab_address "$1")
    echo "$2" >"$LAB/bin/clock.new"
    mv "$LAB/bin/clock.new" "$LAB/bin/clock.$address"
    # shellcheck disable=SC2016
    lab_tool date 'address=${SSH_CONNECTION#* * }
ahead=$(cat "${0%/*}/clock.${address%% *}" "${0%/*}/clock.here" 2>/dev/null | head -n 1)
exec /usr/bin/date -d "${ahead:-0} seconds" "$@"'
}

# lab_busybox: the hosts get BusyBox's shell, and its applet in place of each other program.
lab_busybox() {
    local applet
    for applet in $(busybox --list); do
        ln -s "$(command -v busybox)" "$LAB/bin/$applet"
    done
}

lab_usual_tools() {
    find "$LAB/bin" -mindepth 1 ! -name nvidia-smi -delete
}
