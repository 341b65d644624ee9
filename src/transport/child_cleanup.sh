# shellcheck shell=dash
# The cleanup process. gpufind writes "+ PID" to its input when a child starts, or "= PID" for one on
# the terminal, and "- PID" when the child has ended. The input closes when gpufind exits or is killed.
# $1 is the socket folder.

# list_running: reads the input to its end, and prints "SIGNAL TARGET" for each child that has not ended.
# One on the terminal leads no process group, and needs the chance to restore the terminal.
list_running() {
    awk '$1 == "+" { live[$2] = "KILL -" } $1 == "=" { live[$2] = "HUP " } $1 == "-" { delete live[$2] }
        END { for (pid in live) print live[pid] pid }'
}

# clean_up FOLDER: ends each child left, and removes FOLDER unless it is "".
clean_up() {
    local folder="$1" signal target
    list_running | while read -r signal target; do kill -s "$signal" -- "$target"; done
    [ -z "$folder" ] || rm -rf -- "$folder"
}

clean_up "$1"
