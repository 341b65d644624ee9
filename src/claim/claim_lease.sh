# shellcheck shell=dash
# What a job's wrapper does with its lease. A batch pays for each process here once a job, so none
# of this takes the lock. The wrapper's shell is left with only the variables named gpufind_lease_*.

# take_lease DIR FILE CLOCK: confirms a tentative lease. Fails with 1 if it has lapsed, and with 2 if it
# cannot be written. The function CLOCK, which does as read_clock, comes last: that proves that the
# lease never left the listing.
take_lease() {
    local start end expires fields now
    fields=$(readlink "$1/$2" 2>/dev/null) && split_claim "$fields" || return 1
    replace_claim "$1" "$2" "$start" "$end" "$fields" || {
        remove_claim "$1" "$2"
        return 2
    }
    if ! "$3" || [ "$now" -ge "$expires" ]; then
        remove_claim "$1" "$2"
        return 1
    fi
    gpufind_lease_start=$start gpufind_lease_end=$end gpufind_lease_fields=$fields
    gpufind_lease_taken=$now
}

# read_uptime: sets the caller's `uptime`, a clock that is never stepped. Without /proc, each call
# counts as a second.
read_uptime() {
    local line
    read -r line 2>/dev/null </proc/uptime
    if is_seconds "${line%%.*}"; then uptime=${line%%.*}; else uptime=$((uptime + 1)); fi
}

# keep_lease DIR FILE SECONDS PID: until PID is gone, keeps the lease that take_lease confirmed. Each
# second it writes the lease anew if that is missing, a quarter used up, or set wrong by a step of
# the clock. No subshell may do the writing, since it would outlive a KILL and undo end_lease.
keep_lease() {
    local start="$gpufind_lease_start" end="$gpufind_lease_end" now="$gpufind_lease_taken"
    local uptime=0 booted step
    read_uptime
    booted=$((now - uptime))
    while sleep 1 && kill -s 0 "$4"; do
        read_uptime
        read_clock || now=$((booted + uptime))
        step=$((now - uptime - booted))
        if [ "${step#-}" -gt 2 ]; then
            booted=$((booted + step)) start=$((start + step)) end=0
        fi
        [ "$start" -le "$now" ] || start=$now end=0
        if [ ! -L "$1/$2" ] || [ $((end - now)) -le $(($3 * 3 / 4)) ]; then
            make_claim_dir "$1" &&
                replace_claim "$1" "$2" "$start" $((now + $3)) "$gpufind_lease_fields" &&
                end=$((now + $3))
        fi
    done
}

# end_lease DIR FILE: call it once keep_lease has been killed.
end_lease() {
    remove_claim "$1" "$2"
}
