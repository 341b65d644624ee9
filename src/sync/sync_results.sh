# shellcheck shell=dash disable=SC2016
# Writes a job's results as tar archives, one after another.
# list_files is in sync_snapshot.sh.

complain() {
    printf '%s\n' "$1" >&2
    status=1
}

# pack: reads names, each ended by a zero. GNU tar gives 1 for a file that is still being written.
pack() {
    xargs -0 -r sh -c 'tar -cf - "$@" || { [ $? = 1 ] && tar --version | grep -q GNU; }' sh || status=1
}

# mark_time LINK FILE EXTRA_SECONDS: gives FILE the time that ends the link's text.
mark_time() {
    local ms
    ms=$(readlink "$1") && ms=${ms##* } && [ "$ms" -gt 1000 ] || return
    set -- "$2" $((${ms%???} + $3)) "${ms#"${ms%???}"}"
    touch -d "@$2.$3" "$1" || touch -d "@$2" "$1"
} 2>/dev/null

# only_once: of the names that it reads. BusyBox's uniq needs lines, so a name's newlines are hidden
# from it, and a name that has the byte which hides them is left out.
only_once() {
    tr '\001\n\000' '\002\001\n' | grep -v "$(printf '\002')" | sort | uniq -u | tr '\001\n' '\n\000'
}

# list_made SNAPSHOT: what was not sent, or has changed since.
list_made() {
    {
        list_files . "$newer" "$1/stamp"
        [ ! -f "$1/sent" ] || list_files . | cat - "$1/sent" "$1/sent" | only_once
    } | sort -zu
}

# list_written RECORD: what changed while the job ran. A file server's clock may be a little ahead.
list_written() {
    mark_time "$1.start" "$marks/start" 0 || return 0
    if mark_time "$1.end" "$marks/end" 2; then set -- ! "$newer" "$marks/end"; else set --; fi
    find . \( -name gpufind-logs -o -name gpufind-results -o -name __pycache__ -o -name .git \
        -o -path ./.local/state/gpufind \) -prune -o \( -type f -o -type l \) "$newer" "$marks/start" "$@" -print0 2>/dev/null
}

# pack_named RECORDED_FOLDER TRUE_FOLDER PATH...: a link on the way to a path may not lead outside.
pack_named() {
    local recorded="$1" actual="$2" path top
    top=$(pwd -P)
    shift 2
    for path; do
        case $path/ in
        "$recorded"/*) path=$actual${path#"$recorded"} ;;
        esac
        if [ ! -e "$path" ] && [ ! -L "$path" ]; then
            complain "there is no ${path#./} in $PWD"
        elif case $(cd -P "${path%/*}" && pwd)/ in "$top"/*) true ;; *) false ;; esac then
            printf '%s\0' "$path" >>"$marks/names"
        else
            complain "${path#./} lies behind a link that leads out of $PWD"
        fi
    done
    [ ! -e "$marks/names" ] || pack <"$marks/names"
}

# find_folder FOLDER LOG: sets the caller's `real`. A record has only the printable form of a folder's
# name. The log's second line ends with the true one, which may go on over more lines.
find_folder() {
    local count name
    real=$1
    [ ! -d "$real" ] || return 0
    for count in 2 3 4 5 6 7 8; do
        name=$(head -n "$count" -- "$2" 2>/dev/null | tail -n +2)
        name=${name#gpufind: started at *) in }
        [ ! -d "$name" ] || real=$name
    done
}

# send_results GREETING ID TOP SUBFOLDER SNAPSHOT PATH...: SNAPSHOT is below the home, or empty.
send_results() {
    local record="$HOME/.local/state/gpufind/jobs/$2" top="$3" subfolder="$4" snapshot="${5:+$HOME/$5}"
    local status=0 newer=-cnewer log marks real
    case $top in
    \~ | \~/*) top=$HOME${top#?} ;;
    esac
    export LC_ALL=C TAR_OPTIONS=''
    marks=$(mktemp -d) || return
    find "$marks" -cnewer "$marks" >/dev/null 2>&1 || newer=-newer
    log=$(tail -n +3 "$record.job" 2>/dev/null)
    printf '%s' "$1"
    shift 5
    find_folder "$top$subfolder" "$log"
    [ -n "$snapshot" ] || top=$real
    [ $# -gt 0 ] || [ ! -f "$log" ] || { cd "${log%/*}" && printf './%s\0' "${log##*/}" >"$marks/log" && pack <"$marks/log"; }
    if [ -n "$snapshot" ] && [ ! -e "$snapshot/stamp" ] && [ $# = 0 ]; then
        true # it was pruned, having no results
    elif ! cd -- "$top" 2>/dev/null; then
        complain "the folder $top is gone"
    elif [ $# -gt 0 ]; then
        pack_named ".$subfolder" ".${real#"$top"}" "$@"
    else
        if [ -n "$snapshot" ]; then list_made "$snapshot"; else list_written "$record"; fi >"$marks/names"
        pack <"$marks/names"
    fi
    rm -rf "$marks"
    head -c 1024 /dev/zero
    return $status
}
