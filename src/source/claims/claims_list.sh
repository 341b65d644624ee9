# shellcheck shell=dash
# A claim is a symbolic link whose target is its JSON text. So a claim appears whole or not at all,
# its owner is the link's owner, and reading it opens nothing that could block.

# list_claims DIR: prints the time and this account, then "OWNER FILE JSON" for each claim that has
# not expired. One owner's claims are cut off at 200 kB, so that nobody can flood the listing.
list_claims() {
    local dir="$1" now
    section claims
    set -- "$dir"/*.claim
    if [ ! -L "$1" ] && [ ! -e "$1" ]; then
        [ ! -d "$dir" ] || [ -r "$dir" ] || echo unreadable
        return 0
    fi
    now=$(date +%s)
    echo "$now $(id -un 2>/dev/null)"
    {
        LC_ALL=C find "$dir/." -ignore_readdir_race -maxdepth 1 -type l -name '[!.]*.claim' ! -name '*[!A-Za-z0-9._-]*' \
            -lname '{*"version"*' ! -lname '*[[:cntrl:]]*' -printf '%u\t%f\t%l\n' 2>/dev/null || echo unreadable
    } | awk -v now="$now" '(!match($0, /"expires": *[0-9]+/) || substr($0, RSTART + 10, RLENGTH - 10) + 0 > now + 0) &&
        (bytes[$1] += length($0)) < 200000'
}
