# The line on one host, for one kind of stored job. It has the rules of fleet/queue.c, and reads times as
# source/claims/claims.c does. The input is a listing of claims. The output is assignments for the shell,
# made only of numbers and the caller's UUIDs. Devices d and tickets t are numbered from 1.
#
#   take       the devices for the job, if its turn has come
#   unopposed  whether own_lease is listed, and nothing else is in its way
#   is_behind  whether another user's ticket has to be served first
#   claimed    the devices that a claim holds. The others describe wanted devices:
#   released   whether one that was claimed at or since the reading is no longer
#   unclaimed  whether any other has no claim
#   doubtful   those that a client may call free, and the waiter does not
#   lasting    those that will not be idle within short-time
#   stuck      those of the caller's `stuck` that have not changed hands since `paused`
#   gathering  how many GPUs the tickets ahead gather, here or on other hosts
#   others, held, due, ending   the count of other tickets, and the members of the own struct ticket

# The text of a member of `json` that matches VALUE. Only a parser could read a key that is there twice.
function member(key, value,    start, found) {
    start = "[{,] *\"" key "\" *: *"
    if (!match(json, start)) return ""
    found = substr(json, RSTART + RLENGTH)
    if (found ~ start) is_garbled = 1
    return match(found, "^" value) ? substr(found, 1, RLENGTH) : ""
}
function number(key, otherwise,    found) {
    found = member(key, "-?[0-9][-+.0-9eE]*")
    return found == "" ? otherwise : found + 0
}
function time_of(key,    found) {
    found = member(key, "\"[0-9]+\"")
    return found == "" ? NEVER : substr(found, 2) + 0
}
function list_of(key) { return member(key, "\\[ *[^] ][^]]*") }
function is(key, value) { return member(key, value) != "" }
function names(list, d) { return index(list, "\"" device[d] "\"") > 0 }
function has(words, word) { return index(" " words " ", " " word " ") > 0 }
function min(a, b) { return a < b ? a : b }
function is_short(seconds) { return seconds > 0 && seconds <= short_seconds }

# Sets `start` and `end`. Returns whether the link is in force, now or later.
function read_times(    expires) {
    expires = number("expires", "")
    start = number("start", now)
    end = number("end", expires)
    if (number("version", 0) != 1) {
        end = end == "" ? now + 60 : min(end, now + FARTHEST - 1)
        if (start >= end || start <= 0) start = now
    }
    if (end == "") return 0
    if (is("kind", "\"job\"") && start < end) start = min(start, now)
    return (expires == "" || expires > now) && end > now && end < now + FARTHEST && start < end && start > 0
}

function ends_soon(    limit) {
    limit = number("time_limit", 0)
    if (!is("kind", "\"job\"")) return end <= now + short_seconds + 1
    return limit > 0 && start + limit <= now + short_seconds + 1
}

# A lease lasts a minute, so a booking blocks a device a little over that before it begins.
function read_claim(uuids,    is_soon, d) {
    is_soon = ends_soon()
    for (d = 1; d <= device_count; d++) {
        if (!names(uuids, d)) continue
        if (start < now + 70) blocked[d]
        else if (start < now + 86400) booked[d]
        if (start > now) continue
        if (!(($1, d) in holds)) held[$1]++
        holds[$1, d]
        if ((d in claimed) && (claimed[d] < start || (claimed[d] == start && first_file[d] < $2))) continue
        claimed[d] = start; first_file[d] = $2; soon[d] = is_soon
    }
}

# A link that a client may read otherwise blocks the devices that it might mean, but has no say in the line.
function block_in_doubt(means_all,    d) {
    for (d = 1; d <= device_count; d++) if (means_all || names(json, d)) blocked[d]
}

function read_ticket(    t, list, count, d) {
    t = tickets + 1
    list = list_of("wanted")
    for (d = 1; d <= device_count; d++) count += wants[t, d] = names(list, d)
    user[t] = $1; file[t] = $2
    gpus[t] = number("gpus", 0); nodes[t] = number("nodes", 0); seconds[t] = number("seconds", 0)
    also[t] = number("also_held", 0) < 0 ? 0 : min(number("also_held", 0), MOST)
    arrival[t] = time_of("arrival"); seniority[t] = time_of("seniority")
    keeps[t] = is("keeps", "true"); locked[t] = keeps[t] && is("begun", "true")
    gathers[t] = keeps[t] || is("gathers", "true")
    if (is("command", "\"claim\"") && max_claim_seconds > 0 && seconds[t] > max_claim_seconds) return
    if (gpus[t] >= 1 && gpus[t] <= count && nodes[t] >= 1 && nodes[t] <= MOST) tickets = t
}

function read_link(    is_live, uuids) {
    json = $3
    is_garbled = json !~ /[}] *$/
    is_live = read_times()
    uuids = list_of("uuids")
    if (is_garbled) block_in_doubt(0)
    else if (!is_live) return
    else if (uuids == "" && is("kind", "\"ticket\"")) { if (end <= now + 60) read_ticket() }
    else if (uuids !~ /"/ || uuids ~ /\\/) block_in_doubt(uuids ~ /"/ || list_of("indices") != "")
    else read_claim(uuids)
}

function add_own_ticket(    d) {
    own = ++tickets
    for (d = 1; d <= device_count; d++) wants[own, d] = has(wanted, device[d]) && !has(avoided, device[d])
    user[own] = account; file[own] = own_file
    gpus[own] = own_gpus + 0; nodes[own] = 1; seconds[own] = own_seconds + 0
    also[own] = also_held + 0; arrival[own] = own_arrival + 0
    keeps[own] = own_keeps != ""; locked[own] = keeps[own] && own_begun != ""
}

function comes_before(a, b) {
    if (locked[a] != locked[b]) return locked[a]
    if (!locked[a] && held[user[a]] + also[a] != held[user[b]] + also[b])
        return held[user[a]] + also[a] < held[user[b]] + also[b]
    return arrival[a] != arrival[b] ? arrival[a] < arrival[b] : file[a] < file[b]
}

function keeps_here(t,    other) {
    for (other = 1; nodes[t] > 1 && other <= tickets; other++)
        if (nodes[other] > 1 && keeps[other] && (seniority[other] < seniority[t] ||
            (seniority[other] == seniority[t] && file[other] < file[t]))) return 0
    return keeps[t]
}

function allot(t,    d) {
    for (d = 1; d <= device_count; d++) {
        if (!wants[t, d]) continue
        ending[t] += soon[d]
        if (due[t] < gpus[t] && idle[d] && !owner[d]) { owner[d] = t; due[t]++ }
    }
    if (keeps_here(t) || (nodes[t] == 1 && due[t] == gpus[t])) return
    for (d = 1; d <= device_count; d++) if (owner[d] == t) owner[d] = 0
    due[t] = 0
}

function may_borrow(lender,    i, t, count, d) {
    for (i = 1; (t = order[i]) != own; i++) {
        count = 0
        for (d = 1; d <= device_count; d++) count += owner[d] == lender && wants[t, d]
        if (is_short(seconds[t]) && !keeps[t] && !due[t] && nodes[t] == 1 && count >= gpus[t]) return 0
    }
    return is_short(seconds[own]) && due[lender] + ending[lender] < gpus[lender]
}

# A batch's tickets share their first 8 characters, and the waiter decides the order among them.
function may_take(d,    t) {
    if (!idle[d] || (d in blocked) || free[d] < memory + 0) return 0
    t = owner[d]
    if (!t || t == own) return 1
    return (user[t] == account && !keeps[t] && substr(file[t], 1, 8) == substr(own_file, 1, 8)) || may_borrow(t)
}

function is_behind_another(    i, t, d, covers) {
    for (i = 1; due[own] < gpus[own] && (t = order[i]) != own; i++) {
        covers = nodes[t] == 1 && user[t] != account && (keeps[t] ? !is_short(seconds[own]) : gpus[t] <= gpus[own])
        for (d = 1; d <= device_count; d++) if (wants[own, d] && !wants[t, d]) covers = 0
        if (covers) return 1
    }
    return 0
}

function count_gathering(    i, t, count) {
    for (i = 1; (t = order[i]) != own; i++) if (gathers[t]) count += gpus[t] * nodes[t]
    return min(count, MOST)
}

# A device that is booked within a day is taken last.
function choose(    count, pass, i, d, take) {
    for (pass = 0; pass <= 1; pass++)
        for (i = 1; i <= wanted_count; i++)
            if (count < gpus[own] && (d = position[preferred[i]]) && (d in booked) == pass && may_take(d)) { taken[d]; count++ }
    for (d = 1; count == gpus[own] && d <= device_count; d++) if (d in taken) take = take " " device[d]
    return substr(take, 2)
}

function sort_tickets(    t, i) {
    for (t = 1; t <= tickets; t++) {
        for (i = t; i > 1 && comes_before(t, order[i - 1]); i--) order[i] = order[i - 1]
        order[i] = t
    }
}

function add(name, d) { result[name] = result[name] " " device[d] }

function describe_wanted(d) {
    if (d in blocked && has(leased, device[d])) result["unopposed"] = ""
    if (!idle[d] && !soon[d]) add("lasting", d)
    if (has(stuck, device[d]) && !idle[d] && !(d in claimed && claimed[d] > paused + 2)) add("stuck", d)
    if (d in claimed) return
    result[has(masked, device[d]) ? "released" : "unclaimed"] = "yes"
    if (state[d] != "busy" && (state[d] != "idle" || d in blocked || free[d] < memory + 0)) add("doubtful", d)
}

BEGIN {
    FS = "\t"
    NEVER = 1e18; FARTHEST = 2 * 367 * 86400; MOST = 1e6
    now += 0
    device_count = split(devices, device, " ")
    wanted_count = split(wanted, preferred, " ")
    for (d = 1; d <= device_count; d++) position[device[d]] = d
    for (i = split(ENVIRON["READING"], lines, "\n"); i > 0; i--) {
        split(lines[i], words, " ")
        state[position[words[1]]] = words[2]; free[position[words[1]]] = words[3] + 0
    }
}
NR == 1 { account = substr($0, index($0, " ") + 1); next }
$2 == own_lease { result["unopposed"] = "yes"; next }
NF == 3 && $2 !~ /^\./ && $2 != own_file { read_link() }
END {
    others = tickets
    add_own_ticket()
    for (d = 1; d <= device_count; d++) idle[d] = state[d] == "idle" && !(d in claimed) && !has(masked, device[d])
    sort_tickets()
    for (i = 1; i <= tickets; i++) allot(order[i])
    for (d = 1; d <= device_count; d++) {
        if (d in claimed) add("claimed", d)
        if (has(wanted, device[d])) describe_wanted(d)
    }
    result["take"] = choose()
    if (is_behind_another()) result["is_behind"] = "yes"
    for (i = split("take unopposed is_behind claimed released unclaimed doubtful lasting stuck", words, " "); i > 0; i--)
        printf "%s='%s'\n", words[i], result[words[i]]
    printf "others=%d held=%d due=%d ending=%d gathering=%d\n", others, held[account], due[own], ending[own], count_gathering()
}
