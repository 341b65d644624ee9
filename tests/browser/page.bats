#!/usr/bin/env bats
# The status page in headless Chromium, driven through WebDriver. SHOTS names a folder for pictures.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/../e2e/helpers.bash"
# shellcheck source=tests/sim/server.bash
. "$SIM/server.bash"
# shellcheck source=tests/sim/demo_fleet.bash
. "$SIM/demo_fleet.bash"
# shellcheck source=tests/sim/slurm.bash
. "$SIM/slurm.bash"

# driver PATH [JSON]: prints the answer's value.
driver() {
    curl -sS --noproxy '*' --max-time 60 ${2:+-d "$2"} "$DRIVER$1" | jq -r .value
}

setup_file() {
    lab_start 12
    slurm_start
    lab_spawn env HOME="$LAB/home" TMPDIR="$LAB/home" chromedriver --port="$LAB_PORT"
    export DRIVER=http://127.0.0.1:$LAB_PORT
    wait_for nc -z 127.0.0.1 "$LAB_PORT"
    local flags='--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --no-proxy-server'
    [ "$(id -u)" != 0 ] || flags+=' --no-sandbox'
    DRIVER+=/session/$(driver /session "$(jq -n --arg flags "$flags" \
        '{capabilities: {alwaysMatch: {"goog:chromeOptions": {args: ($flags / " " + ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"])}}}}')" | jq -r .sessionId)
}

teardown_file() {
    curl -sS --noproxy '*' -X DELETE "$DRIVER" >/dev/null
    lab_stop
}

setup() {
    fresh_world
    demo_fleet
    cp "$LAB/ssh_config" ssh_config
    hosts '[high]' 'sim[01-06]' '[low]' 'sim[09-11]' '[slurm campus]' 'login = gpu1'
    emulate 1280 light
}

teardown() {
    stop_server
}

devtools() {
    driver /goog/cdp/execute "{\"cmd\": \"$1\", \"params\": $2}" >/dev/null
}

emulate() {
    devtools Emulation.setDeviceMetricsOverride "{\"width\": $1, \"height\": 1000, \"deviceScaleFactor\": 1, \"mobile\": false}"
    devtools Emulation.setEmulatedMedia "{\"features\": [{\"name\": \"prefers-color-scheme\", \"value\": \"$2\"}]}"
}

# page JAVASCRIPT: its value in the page.
page() {
    driver /execute/sync "$(jq -n --arg script "return $1" '{$script, args: []}')"
}

shows() {
    grep -Eq -- "$1" <<<"$(page document.body.innerText)"
}

# act SELECTOR ACTION JSON
act() {
    driver "/element/$(driver /element "{\"using\": \"css selector\", \"value\": \"$1\"}" | jq -r '.[]')/$2" "$3" >/dev/null
}

shoot() {
    [ -z "${SHOTS:-}" ] || { mkdir -p "$SHOTS" && driver /screenshot | base64 -d >"$SHOTS/$1.png"; }
}

open_page() {
    start_server --interval 200ms
    wait_for served 'all(.hosts[]; .status != "pending")'
    driver /url "{\"url\": \"$URL/\"}" >/dev/null
    wait_for shows 'GPUs free'
}

headings() {
    page "[...document.querySelectorAll('h3')].map(h => h.textContent).join(' ')"
}

@test "it ranks hosts, shows claims and partitions, and refreshes by itself" {
    try 0 claim sim01 --note 'paper deadline'
    open_page
    same "$(headings)" 'sim03 sim01 sim02 sim04 sim05 sim06 sim09 sim10 sim11 campus'
    shows '^25 of 46 GPUs free'
    shows "$ME holds GPU 0 until .*: paper deadline"
    shows '^shared a100, v100, t4 · 0 pending'
    shoot light
    lab_gpus 1 "$RTX" 24576 9000:50
    wait_for shows '^22 of 43 GPUs free'
    same "$(page "performance.getEntriesByType('resource').every(entry => entry.name.startsWith(origin))")" true
}

@test "the filter leaves the places that fit, and the button copies the ssh command" {
    open_page
    act '[name=gpus]' value '{"text": "2"}'
    act '[name=memory]' value '{"text": "40"}'
    wait_for shows '^1 place has 2 GPUs with 40G free'
    same "$(headings)" sim02
    driver /permissions '{"descriptor": {"name": "clipboard-read"}, "state": "granted"}'
    act button click '{}'
    wait_for shows Copied
    same "$(page 'navigator.clipboard.readText()')" 'ssh sim02'
    same "$(page "['ann@dgx:2222', '::1', '[::1]:22'].map(sshCommand).join()")" 'ssh -p 2222 ann@dgx,ssh ::1,ssh -p 22 ::1'
}

@test "names and notes stay text" {
    lab_gpus 4 '<img src=x>' 24576 '9000:50:4194401:/home/<img src=y>/x'
    try 0 claim sim01 --note '<script>document.title="owned"</script>'
    open_page
    shows '<img src=x>'
    shows '<img src=y>'
    shows '<script>document'
    same "$(page "document.querySelectorAll('main img, main script').length")" 0
}

@test "it fits a phone, follows dark mode, and says when the server is gone" {
    emulate 375 dark
    open_page
    same "$(page '[document.documentElement.scrollWidth <= 375, getComputedStyle(document.body).backgroundColor].join()')" 'true,rgb(18, 21, 26)'
    shoot phone
    stop_server
    wait_for shows 'The server does not answer. These figures are [0-9]+ s old'
    shoot gone
}
