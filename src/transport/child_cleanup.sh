# shellcheck shell=dash
# The cleanup process. gpufind writes "+ PID" to its input when a child starts, and "- PID" when
# the child has ended. The input closes when gpufind exits or is killed. $1 is the socket folder.

# list_running: reads the input to its end, and prints the PID of each child that has not ended.
list_running() {
    awk '$1 == "+" { live[$2] } $1 == "-" { delete live[$2] } END { for (pid in live) print pid }'
}

# clean_up FOLDER: kills the process group of each child left, and removes FOLDER unless it is "".
clean_up() {
    local folder="$1" group
    list_running | while read -r group; do kill -s KILL -- "-$group"; done
    [ -z "$folder" ] || rm -rf -- "$folder"
}

clean_up "$1"
