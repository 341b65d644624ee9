# shellcheck shell=sh
# Told of each child (+ PID) and of its end (- PID). When gpufind is gone, however it went, this
# ends what is left and removes the folder given as $1.
awk '$1 == "+" { live[$2] } $1 == "-" { delete live[$2] } END { for (pid in live) print pid }' |
    while read -r group; do kill -s KILL -- "-$group"; done
[ -z "$1" ] || rm -rf -- "$1"
