#!/usr/bin/env bats
# gpufind batch --grid, and the failures in a batch's report.
# shellcheck disable=SC2016,SC1083
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

setup() {
    fresh_world
    lab_gpus 1 "$RTX" 24576 idle idle idle idle
    lab_gpus 2 "$RTX" 24576 idle idle
    hosts gpu1 gpu2
    printf '%s\n' 'IFS="|"; printf "%s\n" "$*" >>ran' >note.sh
    cat >fail.sh <<'END'
echo "epoch 1"
case $1 in
typo) echo "KeyError: 'rate'" ;;
*) echo "$1 is out of memory at 0x7f${2}a$$: tried $2.5 $([ "$2" = 1 ] && echo M || echo G)iB" ;;
esac
echo 'Set FULL_ERROR=1 for more.'
exit 3
END
}

teardown() {
    rm -f "$LAB/bin/tail" "$WORK/stall"
}

# commands_are EXPECTED ARGUMENT...
commands_are() {
    try 0 batch --dry-run --json "${@:2}"
    same "$(jq -r '.jobs[].command' <<<"$output" | paste -sd';')" "$1"
}

# refused PATTERN ARGUMENT...
refused() {
    try 2 batch "${@:2}"
    has "$stderr" "$1"
}

@test "each combination runs once, and one more value runs only the new jobs, in any order" {
    try 0 batch --grid lr=0.1,1e-3 --grid seed=1..2 --json -- sh note.sh {lr} s{seed}
    same "$(sort ran | xargs)" '0.1|s1 0.1|s2 1e-3|s1 1e-3|s2'
    json '.jobs[1] | [.grid, .log == "gpufind-logs/note.sh-lr_0.1-seed_2-line1-\(.id).log"]' '[{"lr":"0.1","seed":"2"},true]'
    has "$stderr" 'line 1 \(lr=1e-3 seed=2\) succeeded'
    rm ran
    try 0 batch --grid seed=3..1 --grid lr=1e-3,0.1 -- sh note.sh {lr} s{seed}
    same "$(sort ran | xargs)" '0.1|s3 1e-3|s3'
    rm ran
    XDG_STATE_HOME=$WORK/state2 try 0 batch --grid seed=1..4 --grid lr=0.1 -- sh note.sh {lr} s{seed}
    same "$(cat ran)" '0.1|s4'
}

@test "a file's line gives a job for each combination of the names that it uses" {
    printf '%s\n' '-n {n} -- sh note.sh {n} $CUDA_VISIBLE_DEVICES' 'sh note.sh {v}' 'sh note.sh once # {v}' >sweep
    try 0 batch sweep --grid n=1,2 --grid v=a
    has "$(sort ran | xargs)" '^1\|[0-9] 2\|[0-9],[0-9] a once$'
    rm ran
    try 0 batch sweep --grid v=b,a --grid n=2,1
    same "$(cat ran)" b
}

@test "values stay text wherever they stand, under every login shell" {
    local shell value values=('a  b' "it's" '"$HOME"' '`touch x`;$(touch x)' '*' 'hi!you' "back\\\\slash\\'" '~' '#é{v}' 2)
    cat >sweep <<'END'
env V=1 sh note.sh {v} '<{v}>' "<{v}>" a{v}b "$PWD{v}" {v}>/dev/null
END
    for shell in "$ME" {zsh,tcsh,fish}-user; do
        rm -f ran
        hosts "$shell@gpu1"
        try 0 batch --fresh --grid "v=$(IFS=, && echo "${values[*]}")" sweep
        try 0 batch --fresh --grid "v=$(IFS=, && echo "${values[*]}")" -- sh note.sh {v} 'a {v}!b'
        same "$(sort ran)" "$(for value in "${values[@]}"; do
            printf '%s\n' "$value|<$value>|<$value>|a${value}b|$WORK$value|$value" "$value|a $value!b"
        done | sort)"
    done
    [ ! -e x ]
}

@test "ranges, commas and other braces" {
    commands_are 'e 08;e 09;e 10;e -1;e 0;e ../x' --grid v=08..10,-1..0,../x -- e {v}
    commands_are "e '[1,2]';e 'a, b';e c" --grid 'v=[1,2],a\, b, c' -- e {v}
    commands_are "e 1 '\${v}' '{print}' '{v}' 'f {i}'" --grid v=1 -- e {v} '${v}' {print} {{v}} 'f {i}'
    cat >sweep <<'END'
e ${v} {a,b} {} {1..3} \{v} {{v}} '{print $1}' '{n}' '${v}' $(({v}+1)) "$(e '{w}')"
END
    commands_are "e \${v} {a,b} {} {1..3} \\{v} {v} '{print \$1}' '{n}' '\${v}' \$((1+1)) \"\$(e '''a b''')\"" --grid v=1 --grid 'w=a b' sweep
    try 0 batch --dry-run --grid v=1,2 -- e {v}
    has "$output" '^v=2 +would start'
    echo 'e {v}' >sweep
    try 0 batch --dry-run sweep
    lacks "$output" GRID
}

@test "a mistake in a grid is named before any job starts" {
    refused 'nothing uses --grid seed' --grid lr=1 --grid seed=1 -- e {lr}
    refused 'did you mean \{seed\}' --grid seed=1 -- e {seed} 'a {sed}'
    refused 'add --grid size=A,B' --grid seed=1 -- e {seed} {size}
    refused "'2' is there twice" --grid v=1..3,2 -- e {v}
    refused 'v has values already' --grid v=1 --grid v=2 -- e {v}
    refused 'a value is empty' --grid v=1,,2 -- e {v}
    refused 'a value is empty' --grid v= -- e {v}
    refused 'whole numbers' --grid v=1e-3..1e-1 -- e {v}
    refused 'bracket is not closed' --grid 'v=[1,2' -- e {v}
    refused 'one line of printable text' --grid $'v=a\nb' -- e {v}
    refused 'write NAME=A,B' --grid 1,2 -- e {v}
    refused 'more than 100000 jobs' --grid v=1..99999999999 -- e {v}
    refused 'makes 1000000 jobs' --grid a=1..1000 --grid b=1..1000 -- e {a} {b}
    echo 'e `e {v}`' >sweep
    refused 'sweep:1: .*needs quotes' --grid 'v=a b' sweep
    refused 'give one file' --grid v=1 sweep -- e {v}
    [ ! -e gpufind-logs ]
}

@test "the report shows the last lines of failures, and groups those that are alike" {
    local grid=(--grid 'model=vgg,typo,resnet' --grid n=1..2 -- sh fail.sh {model} {n})
    try 1 batch "${grid[@]}"
    has "$output" '^  \| vgg is out of memory at 0x7f1a'
    has "$output" '^  3 more failed alike: line 1 \(model=vgg n=2\), line 1 \(model=resnet n=1\)'
    has "$output" "^  \\| KeyError: 'rate'"
    lacks "$output" '\| (resnet|gpufind)'
    try 0 batch --status --json "${grid[@]}"
    json '[.failures[] | [.error, .jobs]]' '[["exit status 3",[0,1,4,5]],["exit status 3",[2,3]]]'
    json '.jobs[3].last_lines' "[\"epoch 1\",\"KeyError: 'rate'\",\"Set FULL_ERROR=1 for more.\"]"
}

@test "a log's text stays text, and a long log costs little" {
    printf '%s\n' 'seq 300000; printf "\033]0;title\007\033[31mred\377\n10%%\r99%%\n"; false' >sweep
    try 1 batch sweep
    lacks "$output" $'\033|\007|\377|\r'
    has "$output" '^  \| 99%$'
    same "$(grep -c '^  |' <<<"$output")" 10
}

@test "a host that falls silent costs only its own logs" {
    printf '#!/bin/sh\ncase "$2 $4" in "65536 "*-v_slow-*) while [ -e %s ]; do sleep 0.1; done ;; esac\nexec /usr/bin/tail "$@"\n' \
        "$WORK/stall" >"$LAB/bin/tail"
    chmod +x "$LAB/bin/tail"
    touch stall
    lab_gpus 1 "$RTX" 24576 idle
    lab_gpus 2 "$RTX" 24576 idle
    try 1 batch --grid v=slow,fast -- sh -c 'echo oops; touch {v}; until [ -e slow -a -e fast ]; do sleep 0.05; done; false'
    has "$output" 'v_slow.* \(not read\)$'
    has "$output" '^  \| oops$'
    has "$output" '^jobs +2 failed'
}

@test "a grid waits on the hosts, and the status command that it prints shows the failures" {
    try 0 batch --detach --max-gpus 1 --grid model=non-linear,vgg,typo -- sh fail.sh {model} 1
    local status_command
    status_command=$(sed -n 's/^status *gpufind //p' <<<"$output")
    wait_for grep -qs '^jobs  *3 failed' "$(sed -n 's/^messages *//p' <<<"$output")"
    eval "try 0 $status_command"
    has "$output" '^  \| non-linear is out of memory'
    has "$output" '^  1 more failed alike: line 1 \(model=vgg\)'
    ls gpufind-logs/fail.sh-model_typo-line1-*.log
}
