# shellcheck shell=dash
# Sets a wrapper going. Its text may hold secrets, so it is never an argument of a program.

# launch FOLDER FUNCTION WRAPPER ARGUMENT...: calls FUNCTION FOLDER WRAPPER ARGUMENT..., if FOLDER
# exists. FUNCTION prints "staged PATH", "started PID LOG", "submitted ID", or why it could not.
launch() {
    local folder="$1" function="$2"
    shift 2
    section launch
    if (enter_folder "$folder"); then
        "$function" "$folder" "$@" 2>&1
    else
        echo no-folder
    fi
}

# stage FOLDER WRAPPER PLACE: leaves the wrapper in a private file in the folder PLACE, for the user's
# own connection to run. The wrapper removes the file.
stage() {
    local file
    enter_folder "$3" && file=$(mktemp "$PWD/.gpufind-job.XXXXXXXX") || return
    # shellcheck disable=SC2016
    printf '%s\n' 'rm -f "$0"' "$2" >"$file" && echo "staged $file"
}

# detach FOLDER WRAPPER: the substitution ends when the wrapper turns its output to the log.
detach() {
    printf '%s\n' "$(printf '{\n%s\n}\n' "$2" | setsid sh -s 2>&1 &)"
}
