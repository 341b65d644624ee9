# shellcheck shell=sh
# Starts every connection. Scripts run in the background while this shell reads on, so it sees its
# input end at once, and then ends them. It leads its process group unless a wrapper started it.
end_below() {
    for child in $(pgrep -P "$1"); do
        (end_below "$child")
        kill -s KILL "$child"
    done
}
trap '{ kill -s KILL -- "-$$" || end_below "$$"; } 2>/dev/null' EXIT
trap exit HUP PIPE TERM
