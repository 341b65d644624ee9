# shellcheck shell=dash
# Reads and writes one claim, with only what both coreutils and BusyBox have.

# make_claim_dir DIR: another user may make it at the same moment.
make_claim_dir() {
    local complaint
    [ -d "$1" ] || complaint=$(mkdir -p "${1%/*}/" 2>&1 && umask 0 && mkdir -m 1777 "$1" 2>&1) ||
        [ -d "$1" ] || { printf '%s\n' "$complaint" >&2 && false; }
}

# split_claim TEXT: sets the caller's `start`, `end`, `expires` and `fields`, which is the rest.
split_claim() {
    fields=${1#'{"version":1,"start":'}
    start=${fields%%,*} fields=${fields#*,\"end\":}
    end=${fields%%,*} fields=${fields#*,\"expires\":}
    expires=${fields%%,*} fields=${fields#*,\"tentative\":*,}
    is_seconds "$start" && is_seconds "$end" && is_seconds "$expires"
}

# link_claim PATH START END FIELDS [NOW]: with NOW the claim is tentative, and lapses 15 s later.
link_claim() {
    local expires="$3" tentative=false
    [ -z "$5" ] || expires=$(($5 + 15)) tentative=true
    ln -sfT "{\"version\":1,\"start\":$2,\"end\":$3,\"expires\":$expires,\"tentative\":$tentative,$4" "$1"
}

# replace_claim DIR FILE START END FIELDS: no listing sees a gap, since a draft is renamed over the
# claim. BusyBox's mv has -T only from version 1.34.
replace_claim() {
    link_claim "$1/.$2" "$3" "$4" "$5" || return
    mv -fT "$1/.$2" "$1/$2" 2>/dev/null || { [ ! -d "$1/$2" ] && mv -f "$1/.$2" "$1/$2"; }
}

# remove_claim DIR FILE: the draft goes first, so that an mv under way cannot bring the claim back.
remove_claim() {
    rm -f "$1/.$2" "$1/$2"
}
