#!/usr/bin/env bats
# Output captured from real machines, served through sshd. CORPUS names its folder.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

setup() {
    [ -d "${CORPUS:-}/nvidia-smi" ] || skip "CORPUS is not set"
    fresh_world
    mkdir "$(lab_folder 1)"
}

serve() {
    cp -f "$CORPUS/$2" "$(lab_folder 1)/$1"
}

@test "every real table gives its labelled values" {
    local labels count=0
    for labels in "$CORPUS"/nvidia-smi/*.expected.json; do
        serve table "nvidia-smi/$(basename "$labels" .expected.json).txt"
        run --separate-stderr gpufind --json
        jq -e --slurpfile labels "$labels" '
            def within($whole):
                if type == "object" then all(to_entries[]; .key as $key | .value | within($whole[$key]))
                elif type == "array" then length == ($whole | length) and
                    all(to_entries[]; .key as $key | .value | within($whole[$key]))
                else . == $whole end;
            .hosts[0] as $host | $labels[0] | within($host)' <<<"$output" || fail "$labels" "$output"
        count=$((count + 1))
    done
    ((count > 0))
}

@test "every real failure is one row with its cause" {
    local file
    for file in "$CORPUS"/nvidia-smi/fail-*.txt; do
        serve table "nvidia-smi/${file##*/}"
        try 3 --json
        json '.hosts[0] | [.gpus, (.status | IN("no-driver", "error"))]' '[[],true]'
        grep -qF "$(jq -r '.hosts[0].error' <<<"$output")" "$file"
    done
}

@test "real faults, desktops and shared MIG memory are judged rightly" {
    local line
    while read -r -a line; do
        serve table "nvidia-smi/$(basename "$CORPUS/nvidia-smi/${line[0]}"*.txt)"
        run --separate-stderr gpufind --json
        json '.hosts[0] | [.status, .gpus[].state, .gpus[].mig_devices[].state] | join(",")' "\"${line[1]}\""
    done <<'END'
361- ok,free
460-2x ok,free,busy
460-t4 ok,busy
525- degraded,unavailable,unavailable,unavailable,unavailable,error,unavailable,unavailable,unavailable
540- ok,unknown
580-gb10 ok,free
590- ok,mig,busy,busy,free,free,free
610-4x degraded,busy,busy,unavailable
END
}

@test "every reported oddity offers what its label says, and gives a reason for the rest" {
    local name offer index count=0
    while IFS=$'\t' read -r name _ _ _ offer; do
        rm -f "$(lab_folder 1)"/*
        serve table "reports/$name.txt"
        [ ! -e "$CORPUS/reports/$name.list.txt" ] || serve list "reports/$name.list.txt"
        [ ! -e "$CORPUS/reports/$name.query.txt" ] || serve fabric.csv "reports/$name.query.txt"
        run --separate-stderr gpufind --json
        index=$(jq -r '[.hosts[0].gpus[] | select(.state == "free").index] | join(",")' <<<"$output")
        same "$name ${index:--}" "$name $offer"
        json 'all(.hosts[0].gpus[]; (.state == "free") == (.reason == null))' true
        count=$((count + 1))
    done < <(grep -v -e ^name -e ^slurm- "$CORPUS/reports/CASES.tsv")
    ((count > 0))
}

@test "real -L and CSV output is understood" {
    serve table nvidia-smi/590-h200-mig-shared-gi-processes.txt
    serve list nvidia-other/list-590-h200-mig.txt
    try 0 pick --mig -m 20G
    same "$output" 'gpu1 MIG-00000002-0000-0000-0000-000000000002'
    serve table nvidia-other/list-590-h200-mig.txt
    serve gpus.csv nvidia-other/query-gpu-610-rtx2080.csv
    serve apps.csv nvidia-other/query-compute-apps-595-rtx4080.csv
    try 0 --json
    json '.hosts[0].gpus[0] | [.memory_used_mib, .memory_total_mib, .utilization_percent, .processes[].memory_mib]' '[815,8192,8,25,503,360]'
}
