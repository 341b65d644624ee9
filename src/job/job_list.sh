# shellcheck shell=dash disable=SC2154
# Lists records, and reads logs. The executor supplies owns_record.

# read_records SINCE_MS SELECTOR...: prints the records that are open or ended later, as
#   ORDER ID KIND MADE MACHINE <tab> STATUS <tab> SLURM <tab> LOG <tab> JSON
# with "-" for what is missing. A selector is the start of an id, or the "name":"..." of a description.
read_records() {
    local since="$1"
    shift
    if [ $# = 2 ] && [ -f "$gpufind_records/$1.job" ]; then
        ls -lnd "$gpufind_records/$1"[.n]*
    else
        ls -ln "$gpufind_records/"
    fi 2>/dev/null | RECORDS=$gpufind_records SELECTORS=$(printf '%s\n' "$@") awk -v since="$since" '
        function number(text) { return text ~ /^[0-9]+$/ ? text : 0 }
        function is_selected(id, json,    i) {
            for (i = 1; i <= count; i++)
                if (index(id, selectors[i]) == 1 || (selectors[i] ~ /^"/ && index(json, selectors[i]))) return 1
            return !count
        }
        BEGIN { count = split(ENVIRON["SELECTORS"], selectors, "\n") }
        # Some versions of ls put quotation marks around a target with spaces.
        { gsub("[\047\"]", "") }
        match($0, /[ \/][a-z0-9-]+\.(job$|(start|end|kill|lost|slurm) -> [^\/]*$)/) {
            name = substr($0, RSTART + 1)
            id = substr(name, 1, index(name, ".") - 1)
            split(substr(name, length(id) + 2), pieces, " -> ")
            link[id, pieces[1]] = pieces[2]
            if (pieces[1] == "job" || (pieces[1] == "start" && pieces[2] != "never")) known[id]
        }
        END {
            for (id in known) {
                order = "99999999999999"
                status = json = log_path = "-"
                origin = "- 0 -"
                if ((id, "end") in link) {
                    split(link[id, "start"], start, " ")
                    split(link[id, "end"], ending, " ")
                    order = number(ending[2])
                    if (order + 0 > 0 && order + 0 < since + 0) continue
                    status = id " ended " number(start[3]) " " order " " ending[1] ((id, "kill") in link ? " killed" : "")
                }
                if (status == "-" && (id, "lost") in link && link[id, "lost"] + 0 < since + 0) continue
                file = ENVIRON["RECORDS"] "/" id ".job"
                if ((getline json <file) > 0 && (getline origin <file) > 0) getline log_path <file
                close(file)
                gsub(/\t/, " ", log_path)
                if (is_selected(id, json))
                    print order, id, origin "\t" status "\t" ((id, "slurm") in link ? link[id, "slurm"] : "-") "\t" \
                        (log_path == "" ? "-" : log_path) "\t" json
            }
        }' | sort -rn | head -n 5000
}

# log_of ID: its path is the rest of the description.
log_of() {
    tail -n +3 "$gpufind_records/$1.job" 2>/dev/null
}

# list_jobs ASK_SCHEDULER SECONDS SELECTOR...: prints the records of the jobs that are open or ended
# within SECONDS, and then the status of each open one that this host can judge.
list_jobs() {
    local asks="$1" since=$(($2 * 1000)) records queue=unknown id kind machine _ log status
    shift 2
    show_clock
    true 2>/dev/null <"$gpufind_records" # makes a network file system look again
    records=$(read_records $((since > 0 ? gpufind_ms - since : 0)) "$@")
    section records
    printf '%s\n' "$records"
    # shellcheck disable=SC2046
    set -- $(printf '%s\n' "$records" | awk '$1 == "99999999999999" { print $2, $3, $5 }' |
        while read -r id kind machine; do ! owns_record "$id" "$kind" "$machine" || echo "$id"; done)
    [ $# != 0 ] || return 0
    [ -z "$asks" ] || queue=$(list_queue "$@") || queue=unknown
    section queue
    printf '%s\n' "$queue"
    section jobs
    for id; do
        { read -r _ && read -r _ && IFS= read -r log; } 2>/dev/null <"$gpufind_records/$id.job" || log=''
        status=$(show_job "$queue" "$id" "$log" '')
        echo "$status"
        # The time at which a job was first found lost stands in for its end.
        case $status in
        *-*) ;;
        "$id lost"*) ln -sT "$gpufind_ms" "$gpufind_records/$id.lost" 2>/dev/null ;;
        esac
    done
}

# read_log ID OFFSET LENGTH: prints the log's size, and that piece of it in base64.
read_log() {
    local log
    log=$(log_of "$1")
    [ -f "$log" ] && [ -r "$log" ] || return 0
    section size
    wc -c <"$log"
    section piece
    tail -c "+$(($2 + 1))" -- "$log" | head -c "$3" | base64
}
