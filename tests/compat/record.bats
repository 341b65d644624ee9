#!/usr/bin/env bats
# Writes a release's folder with the program in $PROGRAMS. `make record-VERSION` runs it.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/../e2e/helpers.bash"
# shellcheck source=tests/compat/scenario.bash
. "$ROOT/tests/compat/scenario.bash"

setup() {
    fresh_world
    RELEASE=$("$GPUFIND" --version | awk 'NR == 1 { print $2 }')
    KEPT=$COMPAT/$RELEASE
    [ -s "$KEPT/commit" ] || fail "write the release's commit to $KEPT/commit first"
    rm -rf "$(job_records)"
    write_hold
}

# keep FILE <TEXT
keep() {
    mkdir -p "$(dirname "$KEPT/$1")"
    add_placeholders >"$KEPT/$1"
}

# keep_batch NAME: the file "sweep", the one journal, and the host's job records.
keep_batch() {
    local journals=("$XDG_STATE_HOME"/gpufind/batches/*.journal)
    same "${journals[*]}" "$(journal_path <"${journals[0]}")"
    keep "batches/$1/sweep" <sweep
    keep "batches/$1/journal" <"${journals[0]}"
    list_links "$(job_records)" | keep "batches/$1/records.links"
    date +%s | keep "batches/$1/time"
}

journal_has() {
    grep -qs "\"state\":\"$1\"" "$XDG_STATE_HOME"/gpufind/batches/*.journal
}

jobs_ended() {
    [ "$(find "$(job_records)" -name '*.end' | wc -l)" = "$1" ]
}

@test "commands, options, keys and exit statuses" {
    list_commands | keep commands
    list_options | keep options
    list_statuses | keep statuses
    # The program has no list of its keys, and a test holds its manual to them.
    sed -n 's/^.It Cm //p' "$PROGRAMS/source/man/gpufind-hosts.conf.5" | sort | keep keys
    same "$(sed -n 's/ = .*//p' "$COMPAT/every-key.conf" | sort -u)" "$(cat "$KEPT/keys")"
}

@test "the hosts.conf of init" {
    lab_hook 3 'exit 9'
    ssh_lines 'Host gpu4' 'Port 1'
    rm hosts.conf
    try 0 init 'gpu[1-4]'
    keep init/hosts.conf <hosts.conf
    try 0 list --json
    jq 'del(.hosts[].gpus)' <<<"$output" | keep init/list.json
}

@test "JSON outputs, claims, routes and metrics" {
    local file
    keep every-key.conf <"$COMPAT/every-key.conf"
    observe "$WORK/seen"
    list_fields seen | cat - seen/status.fields | keep fields
    list_metrics <seen/metrics.txt | keep metrics
    keep routes <seen/routes
    for file in seen/{*.json,claims.links,metrics.txt,time}; do keep "lab/${file#seen/}" <"$file"; done
}

@test "a batch with a job in every state" {
    lab_gpus 1 "$RTX" 24576 idle idle idle 9000:90
    echo 'echo cancelled >>ran; sh hold' >sweep
    start_batch sweep
    wait_for jobs_started 1
    try 0 batch sweep --cancel
    ends_with 1 "$CLIENT"
    printf '%s\n' 'echo succeeded >>ran' 'echo failed >>ran; test -e mended' 'echo ended-well >>ran; sh hold' \
        'echo ended-badly >>ran; sh hold; test -e mended' '-m 1G -- echo running >>ran; sh hold' \
        'echo never-started >>ran' 'echo waiting >>ran' 'echo cancelled >>ran; sh hold' >sweep
    start_batch sweep
    wait_for jobs_started 6
    # The next job is in the journal when the client is killed, and its wrapper never runs.
    printf '#!/bin/sh\nkill -KILL %s\n' "$CLIENT" >"$LAB/bin/setsid"
    chmod +x "$LAB/bin/setsid"
    lab_gpus 1 "$RTX" 24576 idle idle idle idle
    ends_with 137 "$CLIENT"
    touch go
    wait_for jobs_ended 6
    keep_batch hosts
}

@test "a batch from a pipe" {
    printf '%s\n' 'echo twice >>ran' 'echo twice >>ran' 'echo failed >>ran; test -e mended' >sweep
    try 1 batch - <sweep
    keep_batch piped
}

@test "a batch on a cluster" {
    hosts '[slurm campus]' 'login = gpu1'
    printf '%s\n' 'echo succeeded >>ran' 'echo failed >>ran; test -e mended' 'echo ended-well >>ran; sh hold' >sweep
    start_batch sweep --slurm
    wait_for journal_has succeeded
    wait_for journal_has failed
    kill_batch
    touch go
    wait_for jobs_ended 3
    keep_batch cluster
}

@test "nothing of this machine is kept" {
    run ! grep -rFw -e "$ME" -e "$(uname -n)" -e "$LAB" -e "$ROOT" -e "127.$LAB_NET" \
        -e "$(cat /proc/sys/kernel/random/boot_id)" "$KEPT"
}
