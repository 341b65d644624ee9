#!/usr/bin/env bats
# People upgrade one at a time, so each release and today's program share a lab.
# `make releases` builds the releases into $RELEASE_PROGRAMS.
# The checks are functions that run within a test, which shellcheck takes for a subshell.
# shellcheck disable=SC2030,SC2031
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/compat/kept.bash
. "$ROOT/tests/compat/kept.bash"
# shellcheck source=tests/compat/jobs.bash
. "$COMPAT/jobs.bash"
# shellcheck source=tests/sim/kill_at.bash
. "$SIM/kill_at.bash"
# shellcheck source=tests/sim/slurm.bash
. "$SIM/slurm.bash"

TODAYS=$GPUFIND
# Shell text for a job's UUIDs. Release 0.1.0 gives them only in CUDA_VISIBLE_DEVICES.
GIVEN_UUIDS="\${GPUFIND_GPU_UUIDS-\$CUDA_VISIBLE_DEVICES}"

setup_file() {
    lab_start 4
    slurm_start
}

teardown() {
    rm -f "$LAB"/bin/{flock,ln} "$LAB"/work.*/hold
}

# both_ways FUNCTION: runs it with each release as "one" and today's program as "other", and the reverse.
both_ways() {
    CHECK=$1 PAIRS=0
    each_release check_both_ways
    ((PAIRS > 0)) || skip "no release's commit is in this copy's git history"
}

check_both_ways() {
    local released=${RELEASE_PROGRAMS:-$ROOT/build/releases}/$RELEASE/gpufind
    if [ ! -x "$released" ]; then
        git -C "$ROOT" cat-file -e "$(cat "$KEPT/commit")^{commit}" 2>/dev/null || return 0
        fail "$released is missing; run: make releases"
    fi
    check_pair "$released" "$TODAYS"
    fresh_world
    check_pair "$TODAYS" "$released"
    PAIRS=$((PAIRS + 1))
}

check_pair() {
    ONE=$1 OTHER=$2
    printf '%s\n' "one: $ONE" "other: $OTHER"
    lab_gpus 1 "$RTX" 24576 idle idle
    lab_gpus 2 "$RTX" 24576 idle idle
    write_hold
    "$CHECK"
}

# one COMMAND..., other COMMAND...: runs a test function with that program as gpufind.
one() {
    GPUFIND=$ONE "$@"
}

other() {
    GPUFIND=$OTHER "$@"
}

# Both list the same claims with the same values, and there are that many.
agree_on_claims() {
    one gpufind claims --json >one.json
    other gpufind claims --json >other.json
    same "$(jq '.claims | length' one.json)" "$1"
    agree 'sort_claims | without_corrections | without_wording'
}

# agree FILTER: one.json and other.json have the same values in the fields that the release knows.
agree() {
    if [ "$OTHER" = "$TODAYS" ]; then same_values "$1" one.json other.json; else same_values "$1" other.json one.json; fi
}

check_claim() {
    local id
    hosts gpu1 gpu2
    one try 0 claim --nodes 2 --for 2h --note 'paper "deadline"'
    id=${output%% *}
    agree_on_claims 2
    other try 1 pick -n 2
    other try 1 claim gpu2 --devices 0
    other try 0 run gpu1 --claim "$id" -- sh -c "echo $GIVEN_UUIDS"
    same "$output" GPU-00000001-0000-4000-8000-000000000000
    other try 0 extend "$id" --for 1h
    one try 0 claims --json
    json '.claims | map([.id, .note, (.end | fromdate) - (.start | fromdate)]) | [length, unique[]]' \
        "[2,[\"$id\",\"paper \\\"deadline\\\"\",10800]]"
    other try 0 release "$id"
    one try 0 claim -n 2 --nodes 2
    other try 0 release --all
    agree_on_claims 0
}

@test "each respects, uses, extends and releases the other's claims" {
    both_ways check_claim
}

check_booking() {
    one try 0 claim gpu1 --devices 0 --at 2h --for 1h
    agree_on_claims 1
    other try 1 claim gpu1 --devices 0 --at 150m
    other try 1 claim gpu1 --devices 0 --for 3h
    other try 0 claim gpu1 --devices 0 --for 1h
    other try 1 extend "${output%% *}" --for 2h
}

@test "each keeps clear of the other's bookings" {
    both_ways check_booking
}

check_rules() {
    hosts 'max-claim-gpus = 2' gpu1 gpu2
    lab_gpus 2 'NVIDIA A100 80GB PCIe' 81920 mig idle
    one try 0 claim gpu2 --mig
    other try 1 pick gpu2 --mig -n 2
    one try 0 claim
    other try 1 claim
    has "$stderr" max-claim-gpus
}

@test "the other's claims hold MIG instances, and count towards the lab's limit" {
    both_ways check_rules
}

check_unconfirmed() {
    # The client is killed as the host is about to confirm its claim.
    cat >"$LAB/bin/ln" <<END
#!/bin/sh
case \$* in *'"tentative":false'*) kill -KILL "\$(cat "$WORK/client")"; exit 1 ;; esac
exec /usr/bin/ln "\$@"
END
    chmod +x "$LAB/bin/ln"
    one doomed claim -n 2 >/dev/null 2>&1 3>&- &
    ends_with 137 $!
    rm "$LAB/bin/ln"
    other try 1 list --json
    json '[.hosts[].claims[].tentative]' '[true]'
    other try 1 claim
}

@test "each respects a claim that the other has not confirmed yet" {
    both_ways check_unconfirmed
}

check_leases() {
    local client
    one gpufind run -- sh -c 'echo attached >>ran; sh hold' 3>&- &
    client=$!
    wait_for jobs_started 1
    one try 0 run --detach -- sh hold
    agree_on_claims 2
    other try 124 run -- true
    other try 1 claim
    touch go
    ends_with 0 "$client"
    other try 0 claim -n 2 --wait=20s
}

@test "each respects the leases of the other's run, attached and detached, until the jobs end" {
    both_ways check_leases
}

check_shared_leases() {
    local job="echo $GIVEN_UUIDS >>ran; sh hold" gpu=GPU-00000001-0000-4000-8000-00000000000 first
    echo "$job" | tee large small >second-large
    one start_batch large --policy pack -m 14G --util 30
    first=$CLIENT
    wait_for jobs_started 1
    other try 1 claim -n 2
    # The small job joins the first GPU. The second large one would not fit there.
    other start_batch small --policy pack -m 4G --util 30
    wait_for jobs_started 2
    kill_batch
    other start_batch second-large --policy pack -m 14G --util 30
    wait_for jobs_started 3
    jobs_ran "${gpu}0" "${gpu}0" "${gpu}1"
    agree_on_claims 3
    touch go
    ends_with 0 "$first"
    ends_with 0 "$CLIENT"
    wait_for no_leases
}

@test "each joins the other's shared lease only where the declared memory fits" {
    both_ways check_shared_leases
}

check_race() {
    local number pids=()
    hosts gpu1 gpu2
    for number in {1..4}; do
        one gpufind claim -t 60 >"won.one$number" 2>/dev/null 3>&- &
        pids+=($!)
        other gpufind claim -t 60 >"won.other$number" 2>/dev/null 3>&- &
        pids+=($!)
    done
    for number in "${pids[@]}"; do wait "$number" || same $? 1; done
    same "$(cut -d' ' -f2- won.* | sort | xargs)" 'gpu1 0 gpu1 1 gpu2 0 gpu2 1'
    agree_on_claims 4
}

@test "racing clients of both never share a GPU, with the lock or without" {
    both_ways check_race
    printf '#!/bin/sh\nexit 1\n' >"$LAB/bin/flock"
    chmod +x "$LAB/bin/flock"
    both_ways check_race
}

check_resume() {
    printf '%s\n' 'echo 1 >>ran' 'echo 2 >>ran; test -e mended' 'echo 3 >>ran; sh hold' 'echo 4 >>ran; sh hold' 'echo 5 >>ran' >sweep
    one start_batch sweep
    wait_for jobs_started 4
    other try 2 batch sweep
    other try 124 run -- true
    kill_batch
    agree_on_claims 2
    touch mended
    # A third GPU lets the waiting jobs run, which shows that the new client follows the two others.
    lab_gpus 1 "$RTX" 24576 idle idle idle
    other start_batch sweep --json
    wait_for jobs_started 6
    touch go
    ends_with 0 "$CLIENT"
    output=$(cat report)
    json '[.jobs[].state]' '["skipped","succeeded","succeeded","succeeded","succeeded"]'
    one try 0 batch sweep --json
    json .skipped 5
    jobs_ran 1 2 2 3 4 5
    no_leases
}

@test "each resumes the other's batch, and repeats only the job that failed" {
    both_ways check_resume
}

# cancelled_by_other: the two running jobs end, the third never starts, and no lease is left.
cancelled_by_other() {
    local pid
    other try 0 batch sweep --cancel --json
    json .cancelled 3
    while read -r pid; do wait_for is_gone "$pid"; done <ran
    same "$(wc -l <ran)" 2
    no_leases
    rm ran
}

check_cancel() {
    yes 'echo $$ >>ran; sh hold' | head -n 3 >sweep
    one start_batch sweep
    wait_for jobs_started 2
    cancelled_by_other
    ends_with 1 "$CLIENT"
    one start_batch sweep
    wait_for jobs_started 2
    kill_batch
    cancelled_by_other
}

@test "each cancels the other's batch, whether its client still runs or not" {
    both_ways check_cancel
}

check_cluster_batch() {
    hosts '[slurm campus]' 'login = gpu1'
    printf '%s\n' 'echo 1 >>ran; cd short && sh hold' 'echo 2 >>ran; sh hold' >sweep
    mkdir short
    cp hold short/
    one start_batch sweep --slurm
    wait_for jobs_started 2
    kill_batch
    other start_batch sweep --slurm
    touch short/go
    wait_for grep -q 'line 1 .*succeeded' events
    kill_batch
    other try 0 batch sweep --cancel --json
    json '[.jobs[].state]' '["skipped","cancelled"]'
    wait_for slurm_is_idle
    jobs_ran 1 2
}

@test "each resumes and cancels the other's batch on a cluster" {
    both_ways check_cluster_batch
}

check_document() {
    hosts 'gpu[1-3]' '[slurm campus]' 'login = gpu1'
    lab_gpus 2 'NVIDIA A100 80GB PCIe' 81920 mig 9000:90:4194401:/home/alice/train
    one try 0 claim gpu1 --note kept
    one try 0 list
    lab_hook 3 'exit 9'
    one gpufind list --json >one.json
    other gpufind list --from one.json --json >other.json
    agree as_read_by_from
    other try 0 pick --from one.json gpu1
    same "$output" 'gpu1 1'
    other try 0 pick --from one.json --slurm --model t4
    same "$output" '--partition=shared --gres=gpu:t4:1'
    other try 0 users --from one.json
    has "$output" '^alice '
}

@test "each reads the other's JSON document through --from" {
    both_ways check_document
}

# Either may use or ignore the other's readings, but none may give a wrong answer.
check_cache() {
    hosts gpu1 gpu2
    lab_gpus 2 "$RTX" 24576 500:0 9000:90:4194401:/home/alice/train
    one gpufind list --json >one.json
    other try 0 list --json --max-age 1h
    same "$stderr" ''
    echo "$output" >other.json
    agree repeatable
    other try 1 pick gpu2 --max-age 1h --mem-threshold 400
    other try 0 claim gpu1 -n 2
    one try 1 pick gpu1 --max-age 1h
    one try 0 pick gpu2 --max-age 1h
    lab_hook 2 'exit 9'
    other try 3 list gpu2
    one try 3 pick gpu2 --max-age 1h
}

@test "a shared cache folder gives neither a wrong answer" {
    both_ways check_cache
}
