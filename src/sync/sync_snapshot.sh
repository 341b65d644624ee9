# shellcheck shell=dash disable=SC2154,SC2016
# Makes and prunes snapshots; docs/sync.md gives the layout. A base is never changed and no job runs in
# it, so bases may share files. A snapshot shares none. The client supplies this text as gpufind_script.
# Each function that takes STORE ID runs in STORE, and ID is the snapshot's folder there.

# in_store STORE FUNCTION ID ARGUMENT...: prints one line, which upload.c reads.
in_store() (
    section snapshot
    exec 2>&1
    (umask 077 && mkdir -p "$HOME/$1/$3") && cd "$HOME/$1" || exit 0
    shift
    "$@" || true
)

report() {
    if [ -e "$1/ready" ]; then
        touch "$1/used" && echo ready
    elif [ -e "$1/failed" ]; then
        head -n 1 "$1/failed" | grep . || echo 'the snapshot could not be made'
    else
        echo busy
    fi
}

# begin ID HOST DIGEST FAILED_OWNER: of the hosts that share a home, the first makes the snapshot.
begin() {
    local base owner
    owner=$(readlink "$1/owner")
    if [ -e "$1/ready" ] || { [ -d "$1/working" ] && [ ! -e "$1/failed" ]; }; then
        report "$1"
        return
    fi
    [ "${owner:-none}" != "$4" ] || rm -rf "$1/owner" "$1/incoming" "$1/working" "$1/failed" "$1/removed"
    ln -s "$2" "$1/owner" 2>/dev/null
    owner=$(readlink "$1/owner") || { echo 'the home cannot be written; is it full?' && return; }
    if [ "$owner" != "$2" ]; then
        echo "owner $owner"
        return
    fi
    base=base-$3
    # shellcheck disable=SC2012
    [ -d "$base" ] || base=$(ls -dt base-* 2>/dev/null | head -n 1)
    mkdir -p "$1/incoming" && printf '%s\n' "$base" "base-$3" >"$1/base" && touch "$1/used" || return
    [ -d "$base" ] || base='' # it was pruned before that note was there
    echo "has $(command -v rsync >/dev/null && echo rsync || echo tar) ${base#base-}"
}

# finish ID NAME BASE DIGEST REMOVED...: a large copy may outlast a task, so it runs on its own.
finish() {
    local id="$1" name="$2" base="$3" digest="$4"
    shift 4
    if mkdir "$id/working" 2>/dev/null; then
        { [ $# = 0 ] || printf '%s\0' "$@"; } >"$id/removed" || return
        setsid sh -c "$gpufind_script"'
            work "$@"' gpufind-sync "$id" "$name" "$base" "$digest" </dev/null >/dev/null 2>&1 3>&- 4>&- &
    fi
    await "$id"
}

await() {
    local round=0
    while [ ! -e "$1/ready" ] && [ ! -e "$1/failed" ] && [ $((round += 1)) -le 30 ]; do
        sleep 0.01 2>/dev/null || break
    done
    report "$1"
}

# apply_changes ID FOLDER CP_OPTIONS
apply_changes() {
    [ ! -s "$1/removed" ] || (cd "$2" && xargs -0 rm -rf) <"$1/removed" || return
    [ ! -d "$1/incoming" ] || cp "$3" "$1/incoming/." "$2/"
}

# publish DRAFT NAME: another sync may have made the same.
publish() {
    [ -e "$2" ] || mv -T "$1" "$2"
}

# assemble ID NAME BASE DIGEST: once the file system's clock has moved on, whatever a job writes is
# newer than the stamp.
assemble() {
    local tree="$1/files/$2" round=0
    find "$1/incoming" -type d ! -perm -200 -exec chmod u+w {} + && mkdir -p "$1/files" || return
    if [ -z "$3" ] || [ -e "$tree" ] || ! mv "spare-$3" "$tree" 2>/dev/null; then
        mkdir -p "$tree" && { [ -z "$3" ] || cp -a "base-$3/." "$tree/"; } || return
    fi
    apply_changes "$1" "$tree" -a && touch "$1/stamp" || return
    [ -n "$3" ] || publish "$1/incoming" "base-$4"
    while touch "$1/used" && [ -z "$(find "$1/used" -newer "$1/stamp")" ] && [ $((round += 1)) -le 300 ]; do
        sleep 0.01
    done
}

# list_files FOLDER: without logs and Python's caches, which are not results.
list_files() (
    cd "$1" || exit
    shift
    find . \( -name gpufind-logs -o -name __pycache__ \) -prune -o ! -type d "$@" -print0 | LC_ALL=C sort -z
)

# prepare_next ID BASE DIGEST: makes the new base, and the spare copy that the next snapshot begins as.
prepare_next() {
    if [ ! -d "base-$3" ]; then
        cp -al "base-$2" "$1/working/base" && apply_changes "$1" "$1/working/base" -al &&
            publish "$1/working/base" "base-$3" || return
    fi
    touch "base-$3"
    list_files "base-$3" >"$1/working/sent" && mv "$1/working/sent" "$1/sent"
    [ -d "spare-$3" ] || { cp -a "base-$3" "$1/working/spare" && publish "$1/working/spare" "spare-$3"; }
}

# discard FOLDER ID: a sync that is under way must find all of a folder or none.
discard() {
    mv "$1" "$2/working/old" && rm -rf "$2/working/old"
}

# prune_bases ID: keeps the latest base and its spare, and each base that a sync may still need.
prune_bases() {
    local latest folder
    # shellcheck disable=SC2012
    latest=$(ls -dt base-* | head -n 1)
    rm -f "$1/base"
    for folder in spare-* base-*; do
        [ "${folder#*-}" = "${latest#*-}" ] || [ ! -d "$folder" ] || grep -qsx -- "$folder" ./*/base ||
            discard "$folder" "$1"
    done
}

# has_open_job ID
has_open_job() {
    local record
    grep -lsF "/${1##*/}/files/" "$HOME"/.local/state/gpufind/jobs/*.job | {
        while read -r record; do
            [ -L "${record%job}end" ] || [ -L "${record%job}lost" ] || return 0
        done
        return 1
    }
}

# has_results ID TREE: in doubt, it has.
has_results() {
    local newer=-cnewer
    find "$1/stamp" -cnewer "$1/stamp" || newer=-newer
    [ ! -f "$1/sent" ] || [ "$(list_files "$2" | cksum)" != "$(cksum <"$1/sent")" ] ||
        [ "$(list_files "$2" "$newer" "$PWD/$1/stamp" | wc -c)" -gt 0 ]
}

# prune_snapshot ID: the logs stay.
prune_snapshot() {
    local tree
    if [ ! -e "$1/stamp" ]; then
        rm -rf "$1/incoming" "$1/working" "$1/removed" "$1/failed" "$1/base"
    else
        set -- "$1" "$1"/files/*
        tree=$2
        [ $# = 2 ] && [ ! -L "$tree" ] && ! has_open_job "$1" && ! has_results "$1" "$tree" || return
        rm -f "$1/ready"
        (cd "$tree" && xargs -0 rm -f) <"$1/sent"
        find "$tree" -name __pycache__ -prune -exec rm -rf {} +
    fi
    rm -f "$1/owner" "$1/used" "$1/sent" "$1/stamp" "$1/complaints"
    find "$1" -depth -type d -exec rmdir {} +
}

# Those of every project, once they have not been used for a week.
prune_snapshots() {
    local used
    find .. -mindepth 3 -maxdepth 3 -path '../*/[0-9]*-*/used' -type f -mtime +6 | while read -r used; do
        [ ! -L "${used%used}owner" ] || prune_snapshot "${used%/used}"
    done
}

# work ID NAME BASE DIGEST
work() {
    if assemble "$@" 2>"$1/complaints" && touch "$1/ready"; then
        renice -n 10 -p $$
        prepare_next "$1" "$3" "$4"
        prune_bases "$1"
        rm -rf "$1/incoming" "$1/removed" "$1/complaints"
        prune_snapshots
        rm -rf "$1/working"
    else
        rm -rf "$1/incoming"
        find "$1/files" -name gpufind-logs -prune -o ! -type d -exec rm -f {} +
        mv "$1/complaints" "$1/failed" || touch "$1/failed"
        rm -rf "$1/working" "$1/base"
    fi
}
