# shellcheck shell=dash disable=SC2154
# Sets a wrapper going. Its text may hold secrets, so it is never an argument of a program. The client
# supplies gpufind_common, the text that comes before each WRAPPER, and for jobs that a scheduler starts
# the function describe_jobs.

# launch ID FOLDER FUNCTION WRAPPER ARGUMENT...: calls FUNCTION WRAPPER ARGUMENT... in FOLDER, if that
# exists. FUNCTION prints "staged PATH", "started PID LOG", "submitted ID", or why it could not.
launch() {
    gpufind_id=$1
    section launch
    if enter_folder "$2"; then
        shift 2
        with_records "$@" 2>&1
    else
        echo no-folder
    fi
}

# write_wrapper FILE WRAPPER
write_wrapper() {
    # shellcheck disable=SC2016
    printf '%s\n' 'rm -f "$0"' "$gpufind_common$2" >"$1" && return
    rm -f "$1"
    return 1
} 2>/dev/null

# stage WRAPPER: leaves it in a private file, for the user's own connection to run. That connection may
# have another /tmp, or reach another login node, so /tmp is only for a home that cannot be written.
stage() {
    local file
    umask 077
    if make_private "$gpufind_records" 2>/dev/null && write_wrapper "$gpufind_records/$gpufind_id.sh" "$1"; then
        echo 'staged home'
    elif file=$(mktemp /tmp/.gpufind-job.XXXXXXXX) && write_wrapper "$file" "$1"; then
        echo "staged $file"
    else
        echo 'gpufind: neither the home nor /tmp can be written; make room in one'
    fi
}

# submit_if_room WRAPPER OPTION...: a scheduler's jobs are described only once it has taken them, which
# is too late to find the home full.
submit_if_room() {
    if ! (umask 077 && make_private "$gpufind_records" && write_description "$gpufind_id.room" '' '' '') 2>/dev/null; then
        echo "gpufind: cannot write $gpufind_records; is the home full?"
        return
    fi
    rm -f "$gpufind_records/$gpufind_id.room.job"
    submit_jobs "$@"
}

# detach WRAPPER: the substitution ends when the wrapper turns its output to the log.
detach() {
    printf '%s\n' "$(printf '{\n%s%s\n}\n' "$gpufind_common" "$1" | GPUFIND_WRAPPER=$gpufind_id setsid sh -s 2>&1 &)"
}
