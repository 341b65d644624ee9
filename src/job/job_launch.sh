# shellcheck shell=sh disable=SC2154
# Three ways to set a wrapper going. Given: $wrapper, its text, which may hold secrets and so is
# never an argument of a program.

# Leaves it in a private file, which it removes, for the user's own connection to run.
stage() {
    check_folder || return
    file=$(mktemp "$1/.gpufind-job.XXXXXXXX") || return
    # shellcheck disable=SC2016
    printf '%s\n' 'rm -f "$0"' "$wrapper" >"$file" && echo "staged $file"
}

# The substitution ends when the wrapper turns its output to the log.
detach() {
    check_folder || return
    answer=$(printf '{\n%s\n}\n' "$wrapper" | setsid sh -s 2>&1 &)
    printf '%s\n' "$answer"
}

# submit SBATCH_OPTION...
submit() {
    check_folder || return
    answer=$(printf '#!/bin/sh\n%s\n' "$wrapper" | sbatch --parsable --no-requeue --chdir="$folder" --output=/dev/null "$@") &&
        echo "submitted ${answer%%;*}"
}

section launch
