# shellcheck shell=dash
# is_seconds TEXT: whether it is a time that the shell can safely calculate with.
is_seconds() {
    case $1 in
    '' | *[!0-9]* | 0?* | ????????????*) false ;;
    esac
}

# read_clock: sets the caller's `now` to what date prints, and fails if that is no time.
read_clock() {
    now=$(date +%s 2>&1) && is_seconds "$now"
}
