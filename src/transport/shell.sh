# shellcheck shell=dash
# The first input of every connection's shell. Scripts run in the background while the shell keeps
# reading, so the shell notices at once when its input ends. It then exits and kills the scripts.

# kill_descendants PID: kills every process below PID, the deepest first.
kill_descendants() {
    local parent="$1" child
    for child in $(pgrep -P "$parent"); do
        kill_descendants "$child"
        kill -s KILL "$child"
    done
}

# kill_scripts SHELL_PID: kills the shell's process group. A shell that was started by a wrapper
# does not lead a group, so its descendants are killed one by one.
kill_scripts() {
    local shell_pid="$1"
    kill -s KILL -- "-$shell_pid" || kill_descendants "$shell_pid"
}

trap 'kill_scripts "$$" 2>/dev/null' EXIT
trap exit HUP PIPE TERM
