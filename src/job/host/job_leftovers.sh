# shellcheck shell=dash disable=SC2154
# Leftovers are the processes that outlive a job's command. They keep the job, and so its GPUs, while
# they use a GPU or may be about to; docs/contributing/job-records.md gives the rules. Remarks go to descriptor 3.

# may_have_leftovers HELPER...: costs one process, since every job pays for it. HELPERs are the
# wrapper's own children. Process ids cannot come full circle within two seconds, so a job as short
# as that can have only those given out since its start. A few of them are tried faster than /proc is listed.
may_have_leftovers() {
    local helpers=" $$ $* " pid=$$ files='' now last
    read -r now _ </proc/uptime && read -r _ _ _ _ last </proc/loadavg || return 0
    if [ $((${now%.*} - ${gpufind_uptime%.*} <= 2 && last > $$ && last < $$ + 2000)) = 1 ]; then
        while [ $((pid += 1)) -le "$last" ]; do
            [ ! -e /proc/$pid ] || files="$files /proc/$pid/stat /proc/$pid/environ"
        done
    else
        files='/proc/[0-9]*/stat /proc/[0-9]*/environ'
    fi
    # Each match is one word for an environment, and else "FILE:) STATE PARENT GROUP SESSION".
    # shellcheck disable=SC2046,SC2086
    set -- $(LC_ALL=C exec grep -aosE "$gpufind_marker=$gpufind_id\b|\) [^Z] [0-9]+ ($$ [0-9]+|[0-9]+ $$) " $files /dev/null)
    while [ $# -gt 0 ]; do
        pid=${1#/proc/}
        case $1$helpers in
        *stat:*" $3 "*) helpers="$helpers${pid%%/*} " && shift 5 ;;
        */"$$"/stat:*) shift 5 ;;
        *) return 0 ;;
        esac
    done
    return 1
}

# list_leftovers ROLE: the job's processes, or those in its multiplexer that still have its GPUs' numbers.
list_leftovers() {
    local pid devices
    [ "$1" = spared ] || { job_processes "$gpufind_id" "$$" && return; }
    devices=$(set_variables && echo "$CUDA_VISIBLE_DEVICES")
    for pid in $(job_processes "$gpufind_id" "$$" spared); do
        with_variable CUDA_VISIBLE_DEVICES "$devices" "$pid"
    done
}

# has_gpu_open PID...: a monitor opens the devices too, but runs nothing on them.
has_gpu_open() {
    local pid name
    for pid; do
        read -r name <"/proc/$pid/comm" || continue
        case $name in
        *-smi | nvtop | nvitop | gpustat) ;;
        *) ! { ls -l "/proc/$pid/fd" && cat "/proc/$pid/maps"; } | grep -qE '/dev/(nvidia|kfd|dri/renderD)' || return 0 ;;
        esac
    done
    return 1
}

# measure_processes PID...: prints "PID PARENT STATE AGE CPU BYTES NAME" for each, with times in seconds.
measure_processes() {
    local pid now
    read -r now _ </proc/uptime
    for pid; do cat "/proc/$pid/io" "/proc/$pid/stat"; done | LC_ALL=C awk -v now="$now" '
        /^[rw]char:/ { bytes += $2 }
        /^[0-9]+ \(/ {
            pid = $1; name = $2; sub(/^.*\) /, "")
            printf "%d %d %s %d %.2f %.0f %s\n", pid, $2, $1, now - $20 / 100, ($12 + $13) / 100, bytes, name
            bytes = 0
        }'
}

# judge_activity BEFORE AFTER: prints "working", "starting" or "idle", from two measurements 10 s apart.
judge_activity() {
    printf '%s\n' "$1" after "$2" | LC_ALL=C awk '
        $1 == "after" { after = 1 }
        NF < 7 { next }
        !after { old_cpu[$1] = $5; old_bytes[$1] = $6; next }
        { cpu += $5 - old_cpu[$1]; bytes += $6 - old_bytes[$1]; present[$1] }
        $3 == "D" { blocked = 1 }
        $4 < 30 { starting = 1 }
        $7 == "(sleep)" { pausing[$2] }
        END {
            for (pid in pausing) if (pid in present) starting = 1
            print (cpu >= 0.5 || bytes >= 1000000 || blocked ? "working" : starting ? "starting" : "idle")
        }'
}

any_is_alive() {
    local pid line
    for pid; do
        read -r line <"/proc/$pid/stat" && line=${line##*) } && [ "${line%% *}" != Z ] && return
    done
    return 1
}

is_told_to_stop() {
    [ -n "$gpufind_signalled" ] || [ -L "$gpufind_record.kill" ]
}

# watch_leftovers: returns once they are gone or idle, or the job is told to stop. Times are in steps of a
# quarter second. Unrelated work may go on in a multiplexer, so after a minute only an open GPU counts there.
# shellcheck disable=SC2086
watch_leftovers() {
    local own spared judged before='' after activity steps=0 waited=0 quiet=0
    while ! is_told_to_stop; do
        own=$(list_leftovers own) spared=$(list_leftovers spared)
        [ -n "$own$spared" ] || return 0
        judged=$own
        [ $waited -ge 240 ] || judged="$own $spared"
        after=$(measure_processes $judged)
        activity=$(judge_activity "$before" "$after")
        if [ "$activity" = working ] || has_gpu_open $own $spared; then
            quiet=0
        elif [ $quiet -ge 2400 ] || { [ "$activity" = idle ] && [ $steps = 40 ]; }; then
            echo "gpufind: left running without the GPUs, which are free again: $(name_processes $own $spared)" >&3
            return 0
        fi
        before=$after steps=0
        while sleep 0.25; steps=$((steps + 1)) quiet=$((quiet + 1)) waited=$((waited + 1)); do
            if is_told_to_stop || ! any_is_alive $own $spared; then break; fi
            [ $waited != 4 ] || echo "gpufind: the command has ended with status $gpufind_status; the job keeps its" \
                "GPUs while these may use one: $(name_processes $own $spared)" >&3
            [ $steps != 40 ] || break
        done
    done
}

# await_leftovers HELPER...: fails if the wait was cut short. The job has then not succeeded.
await_leftovers() {
    may_have_leftovers "$@" || return 0
    trap 'gpufind_signalled=yes' INT TERM HUP
    watch_leftovers
    trap '' INT TERM HUP
    is_told_to_stop || return 0
    [ "$gpufind_status" != 0 ] || gpufind_status=143
    return 1
}
