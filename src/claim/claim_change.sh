# shellcheck shell=dash
# Makes and changes claims. Two clients never get the same GPU, because each writes a tentative
# claim, then lists all claims, and withdraws if another is in the way. The lock only keeps racing
# clients from all withdrawing, so a stale or missing lock costs a second and nothing else.

# with_lock DIR FUNCTION ARGUMENT...: calls FUNCTION with DIR, the time and the arguments.
with_lock() (
    local dir="$1" function="$2"
    shift 2
    if [ -r "$dir/." ]; then
        exec 9<"$dir/."
        flock -w 1 9 2>/dev/null
    fi
    "$function" "$dir" "$(date +%s)" "$@"
)

# own_claim DIR FILE: prints the text of a claim that this account made.
own_claim() {
    find "$1/$2" -maxdepth 0 -type l -uid "$(id -u)" -printf %l 2>/dev/null
}

# write_claim DIR FILE START END FIELDS [NOW]: with NOW the claim is tentative, and lapses 15 s later.
write_claim() {
    local expires="$4" tentative=false
    [ -z "$6" ] || expires=$(($6 + 15)) tentative=true
    ln -sfT "{\"version\":1,\"start\":$3,\"end\":$4,\"expires\":$expires,\"tentative\":$tentative,$5" "$1/.$2" &&
        mv -fT "$1/.$2" "$1/$2"
}

# remove_own_expired DIR NOW
remove_own_expired() {
    local file
    find "$1/." -ignore_readdir_race -maxdepth 1 -type l -uid "$(id -u)" -name '*.claim' ! -name '*[!a-z0-9.-]*' \
        ! -lname '*[[:cntrl:]]*' -printf '%f %l\n' |
        awk -v now="$2" 'match($0, /"expires":[0-9]+/) && substr($0, RSTART + 10, RLENGTH - 10) + 60 < now + 0 { print $1 }' |
        while read -r file; do rm -f "$1/$file"; done
}

# hold_claim DIR NOW FILE DELAY SECONDS FIELDS: writes a tentative claim.
hold_claim() {
    write_claim "$1" "$3" $(($2 + $4)) $(($2 + $4 + $5)) "$6" "$2" && remove_own_expired "$1" "$2"
}

# update_claim DIR NOW ACTION FILE NEW_FILE [SECONDS]: rewrites the claim in FILE as NEW_FILE.
#   extend   a tentative copy that lasts SECONDS longer
#   confirm  no longer tentative; refused once it has lapsed, since another claim may have its place
#   renew    a lease that ends SECONDS from now
update_claim() {
    local dir="$1" now="$2" file="$4" new_file="$5" seconds="$6" start end expires fields _
    IFS=:, read -r _ _ _ start _ end _ expires _ _ fields <<END
$(own_claim "$dir" "$file")
END
    [ -n "$fields" ] || return
    case $3 in
    extend) [ "$expires" -gt "$now" ] && write_claim "$dir" "$new_file" "$start" $((end + seconds)) "$fields" "$now" ;;
    confirm)
        [ "$expires" -gt "$now" ] && write_claim "$dir" "$new_file" "$start" "$end" "$fields" &&
            { [ "$file" = "$new_file" ] || rm -f "$dir/$file"; }
        ;;
    renew) write_claim "$dir" "$new_file" "$start" $((now + seconds)) "$fields" ;;
    esac
}

# drop_claim DIR NOW FILE
drop_claim() {
    [ -z "$(own_claim "$1" "$3")" ] || rm -f "$1/$3"
}

# change_and_list DIR NOW FUNCTION ARGUMENT...
change_and_list() {
    local dir="$1" now="$2" function="$3"
    shift 3
    section change
    if "$function" "$dir" "$now" "$@" 2>&1; then section changed; fi
    list_claims "$dir"
}

# change_claims DIR FUNCTION ARGUMENT...: makes one change, and lists the claims under the same lock.
change_claims() {
    local dir="$1"
    shift
    if [ ! -d "$dir" ]; then
        mkdir -p "${dir%/*}/" 2>/dev/null
        (umask 0 && mkdir -m 1777 "$dir") 2>/dev/null
    fi
    with_lock "$dir" change_and_list "$@"
}
