# shellcheck shell=dash
# The first input of every connection's shell. Scripts run in the background while the shell keeps
# reading, so the shell notices at once when its input ends. It then exits and kills the scripts.

# kill_descendants PID: kills every process below PID, the deepest first. Each is stopped
# before its children die, so that it starts no others.
kill_descendants() {
    local parent="$1" child
    for child in $(pgrep -P "$parent"); do
        kill -s STOP "$child"
        kill_descendants "$child"
        kill -s KILL "$child"
    done
}

# kill_scripts SHELL_PID: kills the shell's process group. A shell that dropbear or a wrapper
# started does not lead a group, so its descendants are killed one by one.
kill_scripts() {
    local shell_pid="$1"
    kill -s KILL -- "-$shell_pid" || kill_descendants "$shell_pid"
}

trap 'kill_scripts "$$" 2>/dev/null' EXIT
# A signal's trap can interrupt the one above, which then never resumes.
trap 'kill_scripts "$$" 2>/dev/null; exit' HUP PIPE TERM
