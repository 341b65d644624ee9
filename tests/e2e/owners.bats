#!/usr/bin/env bats
# Who is behind a process, what its arguments are, and for how long a GPU has been idle.
# shellcheck disable=SC2030,SC2031
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/sim/server.bash
. "$SIM/server.bash"
# shellcheck source=tests/sim/people.bash
. "$SIM/people.bash"

DOCKER=/system.slice/docker-$CONTAINER.scope
OWNERS='[.hosts[0].gpus[].processes[] | .user + if .user_inferred then "?" else "" end]'
# /home is a disk of its own, carol's home is on NFS, and a data disk is also mounted in bob's home.
HOST_MOUNTS=('20 1 8:1 / /' '21 20 8:2 / /home' '22 21 0:50 / /home/carol' '23 20 8:3 / /data' '24 21 8:3 / /home/bob/data')
IMAGE='90 80 0:60 / /'

setup() {
    fresh_world
    rm -f "$LAB"/bin/{awk,ps}
    lab_system "$WORK/root" 32 2 256 200
    SYSTEM_LINE="system-root = $WORK/root"
    hosts gpu1
    lab_people alice:x:1001:1::/home/alice:/bin/sh bob:x:1002:1::/home/bob:/bin/sh \
        carol:x:1003:1::/home/carol/:/bin/sh dave:x:1004:1::/users/dave:/bin/sh ollama:x:998:1::/home/ollama:/bin/false
    lab_evidence root self "$NO_LOGIN" / "${HOST_MOUNTS[@]}"
    GPUS=() EXPECTED=()
}

teardown() {
    stop_server
    close_terminal
    disconnect
}

needs_root() {
    [ "$(id -u)" = 0 ] || skip 'only root can start processes of other accounts'
}

# scene OWNER LOGIN_UID CGROUP MOUNT...: a process of root, on a GPU of its own, and whose it should be.
scene() {
    lab_spawn sleep 600
    lab_evidence root "$SPAWNED" "${@:2}"
    GPUS+=("9000:90:$SPAWNED:python") EXPECTED+=("$1")
}

scenes_hold() {
    lab_gpus 1 "$RTX" 24576 "${GPUS[@]}" idle
    try 0 --json
    same "$(jq -r "$OWNERS | join(\" \")" <<<"$output")" "${EXPECTED[*]}"
}

# spy PROGRAM: the hosts note its arguments in $WORK/PROGRAM.calls.
spy() {
    printf '#!/bin/sh\necho "$*" >>%s\nexec %s "$@"\n' "$WORK/$1.calls" "$(command -v "$1")" >"$LAB/bin/$1"
    chmod 755 "$LAB/bin/$1"
}

runs_program() {
    [ "$(cat "/proc/$1/comm")" = "$2" ]
}

# spawn_as TEXT: a process whose command line is TEXT and then 600.
spawn_as() {
    # shellcheck disable=SC2016
    lab_spawn bash -c 'exec -a "$0" sleep 600' "$1"
    wait_for runs_program "$SPAWNED" sleep
}

@test "a bound home or a login names the person behind root, with any awk" {
    needs_root
    scene 'alice?' "$NO_LOGIN" "$DOCKER" "$IMAGE" '91 90 8:2 /alice/my\040code /workspace' '92 90 8:3 /sets /data'
    scene 'carol?' "$NO_LOGIN" "$DOCKER" "$IMAGE" '91 90 0:50 / /home/carol'
    scene 'dave?' "$NO_LOGIN" "/docker/$CONTAINER" "$IMAGE" '91 90 8:3 /users/dave /usr/src/app'
    scene 'alice?' "$NO_LOGIN" "$DOCKER" "$IMAGE" '91 90 8:2 / /home' '92 91 0:50 / /home/carol' '93 90 8:2 /alice /w'
    scene 'alice?' 1001 "$DOCKER" "$IMAGE" '91 90 8:2 /alice /w'
    scene 'bob?' 1002 /user.slice/user-1002.slice/session-4.scope "${HOST_MOUNTS[@]}"
    scene 'bob?' 1002 "/machine.slice/libpod-$CONTAINER.scope/container" "$IMAGE"
    scene 'bob?' 1002 "/user.slice/user-1002.slice/user@1002.service/user.slice/docker-$CONTAINER.scope" "$IMAGE"
    scenes_hold
    json '.hosts[0].gpus | [.[0, 5].processes[0] | [.account, .container]]' '[["root","3f9a1c07be52"],["root",null]]'
    local awk
    for awk in busybox gawk original-awk; do
        ! command -v "$awk" || { ln -sf "$(command -v "$awk")" "$LAB/bin/awk" && scenes_hold; }
    done
}

@test "nobody is named for two people, for all of /home, or for what a daemon passes on" {
    needs_root
    scene root "$NO_LOGIN" "$DOCKER" "$IMAGE" '91 90 8:2 /alice /w' '92 90 8:2 /bob/sets /sets'
    scene root 1002 "$DOCKER" "$IMAGE" '91 90 8:2 /alice /w'
    scene root 4321 /user.slice "$IMAGE" '91 90 8:2 /alice /w'
    scene root "$NO_LOGIN" "$DOCKER" "$IMAGE" '91 90 8:2 / /home' '92 91 0:50 / /home/carol'
    scene root "$NO_LOGIN" "$DOCKER" "$IMAGE" '91 90 8:1 / /host' '92 91 8:2 / /host/home' '93 92 0:50 / /host/home/carol'
    scene root "$NO_LOGIN" /system.slice/render.service '70 1 8:1 / /' '71 70 8:2 / /home' '72 71 0:50 / /home/carol'
    scene root 1002 "$DOCKER" "$IMAGE"
    scene root 1002 /lxc.payload.box/user.slice "$IMAGE"
    scene root "$NO_LOGIN" "$DOCKER" "$IMAGE" '91 90 8:2 /bob/docker/containers/1/hosts /etc/hosts' '92 90 8:2 /bob/docker/volumes/v/_data /v'
    scene root "$NO_LOGIN" "$DOCKER" "$IMAGE" '91 90 8:3 /sets /sets' '92 90 8:3 /alice /scratch'
    scene root "$NO_LOGIN" "$DOCKER" "$IMAGE" '91 90 8:2 /ollama /models' '92 90 8:2 /alice2 /w' "93 90 8:2 /a;b\$(c) /x"
    scene 'alice?' "$NO_LOGIN" "$DOCKER" "$IMAGE" '91 90 8:2 /alice /w'
    scenes_hold
    json '.hosts[0].gpus[0].processes[0].container' '"3f9a1c07be52"'
}

@test "a look-up of accounts that hangs costs only the guess" {
    needs_root
    scene root "$NO_LOGIN" "$DOCKER" "$IMAGE" '91 90 8:2 /alice /w' '92 90 8:2 /bob /sets'
    printf '#!/bin/sh\nhead -n 1 %s\nexec sleep 600\n' "$LAB/people" >"$LAB/bin/getent"
    scenes_hold
}

@test "a real bind mount and a real login are seen from another account" {
    needs_root
    unshare -m true || skip 'this machine allows no mount namespace'
    mkdir -p home/alice/code workspace
    lab_people "alice:x:1001:1::$WORK/home/alice:/bin/sh" bob:x:1002:1::/home/bob:/bin/sh
    local log_in='echo 1002 >/proc/self/loginuid' bound sudo
    if [ "$(cat /proc/self/loginuid)" != "$NO_LOGIN" ] || ! sh -c "$log_in"; then skip 'needs an unset login uid'; fi
    lab_spawn unshare -m sh -c 'mount --bind home/alice/code workspace && exec setpriv --reuid 165536 sleep 600'
    bound=$SPAWNED
    lab_spawn sh -c "$log_in && exec sleep 600"
    sudo=$SPAWNED
    wait_for runs_program "$bound" sleep
    wait_for runs_program "$sudo" sleep
    lab_gpus 1 "$RTX" 24576 "9000:90:$bound:python" "9000:90:$sudo:python" idle
    SYSTEM_LINE=
    hosts daemon@gpu1
    try 0 --json
    json '[.hosts[0].gpus[].processes[] | [.user, .user_inferred, .account]][0]' '["alice",true,"165536"]'
    # Inside a container of its own, this test's login alone rightly names nobody.
    jq -e '.hosts[0].gpus[1].processes[0].container' <<<"$output" || json "$OWNERS" '["alice?","bob?"]'
}

@test "a process of a named account is not looked into" {
    needs_root
    lab_spawn setpriv --reuid 1 sleep 600
    wait_for runs_program "$SPAWNED" sleep
    lab_container root "$SPAWNED" /home/alice
    lab_gpus 1 "$RTX" 24576 idle "9000:90:$SPAWNED:python" "9000:90:$SPAWNED:python"
    spy awk
    spy ps
    try 0 --json
    json "$OWNERS" '["daemon","daemon"]'
    lacks "$(cat awk.calls ps.calls 2>/dev/null)" 'mountinfo|args='
}

@test "root's daemons cost no awk, but a login or a container beside the host's mounts does" {
    needs_root
    spy awk
    scene root "$NO_LOGIN" /system.slice/gdm.service "${HOST_MOUNTS[@]}"
    scene root 0 /user.slice/user-0.slice "${HOST_MOUNTS[@]}"
    scenes_hold
    lacks "$(cat awk.calls)" mountinfo
    scene 'bob?' 1002 /user.slice/user-1002.slice "${HOST_MOUNTS[@]}"
    scene root "$NO_LOGIN" "/$CONTAINER" "${HOST_MOUNTS[@]}"
    scenes_hold
    json '.hosts[0].gpus[3].processes[0].container' "\"${CONTAINER:0:12}\""
}

@test "a process whose name holds brackets has its age, and GPUs' indices are no processes" {
    cp "$(command -v sleep)" 'a) D 1 (b) c'
    lab_spawn "$WORK/a) D 1 (b) c" 600
    wait_for runs_program "$SPAWNED" 'a) D 1 (b) c'
    lab_gpus 1 "$RTX" 24576 idle "9000:90:$SPAWNED:python"
    try 0 --json
    json '.hosts[0].gpus[1].processes[0].age_seconds | . != null and . < 600' true
    run gpufind doctor --raw
    has "$output" "start $SPAWNED "
    lacks "$output" 'start 1 '
}

@test "every view marks an inferred owner, and the history keeps the mark" {
    needs_root
    lab_spawn sleep 600
    lab_container root "$SPAWNED" /home/alice
    lab_gpus 1 "$RTX" 24576 "9000:90:$SPAWNED:python" idle
    hosts "history = $WORK/history.db" gpu1
    try 0
    has "$output" ' alice\?$'
    try 0 users
    has "$output" '^alice\? +1 '
    try 0 users --json
    json '.users | map([.user, .user_inferred])' '[["alice",true]]'
    try 0 --long
    has "$output" '^ +alice\? +8.7G '
    has "$output" '^ +as root in container 3f9a1c07be52$'
    terminal 80 24 'gpufind watch'
    see 'alice\?'
    start_server --interval 100ms
    wait_for eval "'$GPUFIND' history | grep -q '^alice? '"
    has "$(get /metrics)" '^gpufind_user_gpus\{user="alice"\} 1$'
    get /status.json >status.json
    try 0 --from status.json
    has "$output" ' alice\?$'
}

@test "an inferred owner does not let me claim over the process" {
    needs_root
    lab_people daemon:x:1001:1::/home/daemon:/bin/sh
    lab_spawn sleep 600
    lab_container root "$SPAWNED" /home/daemon
    lab_gpus 1 "$RTX" 24576 "9000:90:$SPAWNED:python" idle
    mkdir -m 1777 claims
    hosts daemon@gpu1
    try 0 --json
    json "$OWNERS" '["daemon?"]'
    try 1 claim --devices 0
    lab_spawn setpriv --reuid 1 sleep 600
    wait_for runs_program "$SPAWNED" sleep
    lab_gpus 1 "$RTX" 24576 "9000:90:$SPAWNED:python" idle
    try 0 claim --devices 0
}

@test "--long and watch show arguments, which reach no file, no JSON and no server" {
    spawn_as $'python train.py --token=hunter2 größe\e[2J\nperson 1 x'
    lab_gpus 1 "$RTX" 24576 "9000:90:$SPAWNED:python" idle
    hosts "history = $WORK/state/history.db" gpu1
    mkdir state
    start_server --interval 100ms
    local persist route
    for persist in 0 1h; do
        try 0 --persist "$persist"
        try 0 --long --persist "$persist" -v
        has "$output" 'python train.py --token=hunter2 größe.\[2J.person 1 x 600$'
        [ "$persist" = 0 ] || has "$stderr" 'through the background process'
        try 0 --long --json --persist "$persist"
        lacks "$output" 'hunter2|arguments'
    done
    terminal 100 24 'gpufind watch'
    see '^> +gpu1'
    press Enter
    see hunter2
    wait_for eval "'$GPUFIND' history | grep -q '^$ME '"
    for route in / /status.json /page.json /metrics /history.json; do
        output=$(get "$route" --fail)
        lacks "$output" hunter2
    done
    stop_server
    try 0 --long
    has "$(grep -rh python cache)" '^"python$'
    same "$(grep -rl -D skip hunter2 "$WORK")" ''
    try 0 --long --cached
    has "$output" ' python$'
}

@test "the command line of a process in uninterruptible sleep is left alone" {
    mkfifo never
    # The parent of a vfork is in state D until its child, which waits here for a writer, starts a program.
    lab_spawn python3 -c 'import os; os.posix_spawn("/bin/true", ["true"], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, "never", 0, 0)])'
    local stuck=$SPAWNED
    wait_for pgrep -P "$stuck"
    wait_for grep -q ') D ' "/proc/$stuck/stat"
    spawn_as train
    lab_gpus 1 "$RTX" 24576 "9000:90:$stuck:python" "9000:90:$SPAWNED:python" idle
    try 0 --long
    has "$output" "pid $stuck +python\$"
    has "$output" "pid $SPAWNED +train 600\$"
}

@test "a command line that cannot be read in time costs only the arguments" {
    spawn_as train
    lab_gpus 1 "$RTX" 24576 "9000:90:$SPAWNED:python" idle
    printf '#!/bin/sh\nexec sleep 600\n' >"$LAB/bin/ps"
    chmod 755 "$LAB/bin/ps"
    try 0 --long
    has "$output" "^ +$ME .* pid $SPAWNED +python\$"
}

@test "idle time is known from a run of readings, and lost with a gap or a change" {
    local alice=9000:0:4194401:/home/alice/train known='[.hosts[0].gpus[].idle_since != null]'
    lab_gpus 1 "$RTX" 24576 "$alice" idle 9000:90:4194402:/home/bob/x idle
    try 0 --json
    json "$known" '[false,false,false,false]'
    lab_age_reading 90
    lab_gpus 1 "$RTX" 24576 "$alice" idle 9000:0:4194402:/home/bob/x 9000:0:4194403:/home/carol/x
    try 0 --long
    same "$(grep -Eo '^ +[0-3]  [a-z]+(, idle)?( for)?( 1m)?' <<<"$output" | xargs)" '0 busy, idle 1m 1 free for 1m 2 busy, idle 3 busy, idle'
    try 0 users --persist 1h
    has "$output" '^alice holds idle: gpu1:0\(1m\)$'
    has "$output" '^bob holds idle: gpu1:2$'
    lab_gpus 1 "$RTX" 24576 9000:0:4194404:/home/alice/train idle 9000:90:4194402:/home/bob/x 9000:0:4194403:/home/carol/x
    try 0 --json
    json "$known" '[false,true,false,true]'
    lab_age_reading 130
    try 0 --json
    json "$known" '[false,false,false,false]'
    try 0 --json --util-threshold 95
    try 0 --json
    json "$known" '[false,false,false,false]'
}

@test "someone who holds only a claim is among the users, and a booking is not" {
    lab_gpus 1 "$RTX" 24576 idle idle idle 9000:90:4194401:/home/alice/train
    try 0 claim --devices 2 --at "$(date -d tomorrow '+%F %H:%M')"
    try 0 users --json
    json '.users | map(.user)' '["alice"]'
    try 0 claim -n 2
    try 0 users --json
    json '.users[0] | [.user, .gpus, .memory_mib, .hosts]' "[\"$ME\",2,0,[\"gpu1\"]]"
    try 0 users
    has "$output" "^$ME +2 +- +- +gpu1\$"
    start_server
    wait_for served '.hosts[0].status == "ok"'
    has "$(get /metrics)" "^gpufind_user_gpus\{user=\"$ME\"\} 2\$"
}
