# shellcheck shell=sh disable=SC2154,SC2034,SC2030,SC2031
# Making and changing claims. Safety lies in the order alone: write a tentative claim, then list,
# and withdraw if another is in the way. The lock only keeps racers from all withdrawing, so one
# that is stale or missing costs a second and nothing else.

# locked FUNCTION ARGUMENT...
locked() (
    if [ -r "$claim_dir/." ]; then
        exec 9<"$claim_dir/."
        flock -w 1 9 2>/dev/null
    fi
    now=$(date +%s)
    "$@"
)

# read_claim FILE: sets $start, $end, $expires and $rest from a claim of our own.
read_claim() {
    IFS=:, read -r _ _ _ start _ end _ expires _ _ rest <<END
$(find "$claim_dir/$1" -maxdepth 0 -type l -uid "$(id -u)" -printf %l 2>/dev/null)
END
    [ -n "$rest" ]
}

# write_claim FILE EXPIRES TENTATIVE: from $start, $end and $rest.
write_claim() {
    ln -sfT "{\"version\":1,\"start\":$start,\"end\":$end,\"expires\":$2,\"tentative\":$3,$rest" "$claim_dir/.$1" &&
        mv -fT "$claim_dir/.$1" "$claim_dir/$1"
}

remove_own_expired() {
    find "$claim_dir/." -ignore_readdir_race -maxdepth 1 -type l -uid "$(id -u)" -name '*.claim' ! -name '*[!a-z0-9.-]*' \
        ! -lname '*[[:cntrl:]]*' -printf '%f %l\n' |
        awk -v now="$now" 'match($0, /"expires":[0-9]+/) && substr($0, RSTART + 10, RLENGTH - 10) + 60 < now + 0 { print $1 }' |
        while read -r file; do rm -f "$claim_dir/$file"; done
}

# hold_claim FILE DELAY SECONDS REST
hold_claim() {
    start=$((now + $2)) end=$((now + $2 + $3)) rest=$4
    write_claim "$1" $((now + hold_seconds)) true && remove_own_expired
}

# hold_extension FILE NEW_FILE SECONDS: the same claim, tentatively longer.
hold_extension() {
    read_claim "$1" && [ "$expires" -gt "$now" ] && end=$((end + $3)) && write_claim "$2" $((now + hold_seconds)) true
}

# confirm_claim FILE [FINAL_FILE]: only while it has not lapsed, as another may have its place.
confirm_claim() {
    read_claim "$1" && [ "$expires" -gt "$now" ] && write_claim "${2:-$1}" "$end" false &&
        { [ -z "$2" ] || rm -f "$claim_dir/$1"; }
}

# renew_lease FILE
renew_lease() {
    read_claim "$1" && end=$((now + lease_seconds)) && write_claim "$1" "$end" false
}

# drop_claims FILE...
drop_claims() {
    for file; do
        ! read_claim "$file" || rm -f "$claim_dir/$file" || return
    done
}

change_and_list() {
    section change
    if "$@" 2>&1; then section changed; fi
    list_claims
}

# change FUNCTION ARGUMENT...
change() {
    if [ ! -d "$claim_dir" ]; then
        mkdir -p "${claim_dir%/*}/" 2>/dev/null
        (umask 0 && mkdir -m 1777 "$claim_dir") 2>/dev/null
    fi
    locked change_and_list "$@"
}
