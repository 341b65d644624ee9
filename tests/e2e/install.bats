#!/usr/bin/env bats
# Installed in each way, with the source removed, gpufind does its main job.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/sim/server.bash
. "$SIM/server.bash"

teardown() {
    stop_server
}

# A make that inherits nothing from the one that runs the tests.
plain_make() {
    env -i PATH="$PATH" HOME="$WORK" make -s -j"$(nproc)" "$@" >make.log 2>&1 || fail "$(cat make.log)"
}

unpack_source() {
    plain_make -C "$ROOT" dist BUILD="$WORK/dist"
    tar -xf dist/gpufind-*.tar.gz
    mv gpufind-* source
}

works_from() {
    rm -rf source
    GPUFIND=$1/bin/gpufind
    try 0 pick
    same "$output" 'gpu1 0'
    start_server --interval 1s
    wait_for served '.hosts[0].free_gpus == 4'
    [ -s "$1/share/bash-completion/completions/gpufind" ]
}

@test "the source package installs into ~/.local, uninstalls, and makes a Debian package" {
    unpack_source
    # shellcheck disable=SC2088
    plain_make -C source install PREFIX='~/.local'
    has "$(readelf -dW --dyn-syms .local/bin/gpufind)" 'NOW PIE'
    has "$(readelf -W --dyn-syms .local/bin/gpufind)" __stack_chk_fail
    plain_make -C source install DESTDIR="$WORK/staged root" PREFIX=/opt
    [ -x 'staged root/opt/bin/gpufind' ]
    plain_make -C source uninstall DESTDIR="$WORK/staged root" PREFIX=/opt
    same "$(find 'staged root' -type f)" ''
    plain_make -C source deb
    has "$(dpkg-deb -f source/build/gpufind_*.deb Depends)" libssh
    dpkg-deb -x source/build/gpufind_*.deb unpacked
    works_from "$WORK/.local"
    stop_server
    works_from "$WORK/unpacked/usr"
}

@test "a git clone installs" {
    git -C "$ROOT" rev-parse HEAD >/dev/null 2>&1 || skip "this is not a git checkout"
    git clone -q "$ROOT" source
    plain_make -C source install PREFIX="$WORK/prefix" CFLAGS=-O1
    works_from "$WORK/prefix"
}

@test "a plain make names the package of a missing library" {
    unpack_source
    # shellcheck disable=SC2016
    printf '#!/bin/sh\ncase $* in *jansson*) exit 1 ;; esac\nexec pkg-config "$@"\n' >without-jansson
    chmod +x without-jansson
    run ! plain_make -C source PKG_CONFIG="$WORK/without-jansson"
    has "$output" 'apt-get install libjansson-dev$'
}
