# shellcheck shell=sh disable=SC2154
# Given: $claim_dir. A claim is a symbolic link whose target is its JSON text. So it appears whole
# or not at all, its owner is the link's, and reading it opens nothing that could block.

# Prints the time and this account, then "OWNER FILE JSON" for each claim that has not expired.
list_claims() {
    section claims
    set -- "$claim_dir"/*.claim
    if [ ! -L "$1" ] && [ ! -e "$1" ]; then
        [ ! -d "$claim_dir" ] || [ -r "$claim_dir" ] || echo unreadable
        return 0
    fi
    now=$(date +%s)
    echo "$now $(id -un 2>/dev/null)"
    {
        LC_ALL=C find "$claim_dir/." -ignore_readdir_race -maxdepth 1 -type l -name '[!.]*.claim' ! -name '*[!a-z0-9.-]*' \
            -lname '{"version":*' ! -lname '*[[:cntrl:]]*' -printf '%u\t%f\t%l\n' 2>/dev/null || echo unreadable
    } | awk -v now="$now" '$0 == "unreadable" || match($0, /"expires":[0-9]+/) &&
        substr($0, RSTART + 10, RLENGTH - 10) + 0 > now + 0 && (bytes[$1] += length($0)) < 200000'
}
