# shellcheck shell=dash disable=SC2154,SC2034,SC2086
# What ends the wait of a single job without a start: kill, --wait's time, or a job of --after. Also the
# waiter's part in its retries; see job_retry.sh.

# give_up_job STATUS REASON: unless it has started meanwhile.
give_up_job() {
    if ln -sT never "$gpufind_records/$submission.start"; then
        tell ended "job $title was not started${failures:+ again}, since $2" "$(tail -n +3 "$gpufind_records/$submission.job")"
    elif [ "$(readlink "$gpufind_records/$submission.start")" != never ]; then
        return 0
    fi
    end_pending "$submission" "$1" "gpufind: not started${failures:+ again}, since $2"
    [ ! -L "$gpufind_records/$submission.end" ] || remove_submission "$folder"
}

# status_of ID: prints how a job that another waits for stands. Only its own machine can find it lost.
status_of() {
    local kind machine ending _
    { read -r _ && read -r kind _ machine; } <"$gpufind_records/$1.job"
    if [ -L "$gpufind_records/$1.end" ]; then
        show_ended "$1" || { ending=$(readlink "$gpufind_records/$1.end") && show_status "$1" ended 0 0 "${ending%% *}"; }
    elif owns_record "$1" "$kind" "$machine"; then
        show_job '' "$1" '' ''
    else
        [ ! -L "$gpufind_records/$1.lost" ] || echo "$1 lost"
    fi
}

# Leaves in `after` the jobs that are still open. Fails, with the job in `obstacle`, if one has not succeeded.
check_after() {
    local id open=''
    for id in $after; do
        obstacle=$id
        if [ -L "$gpufind_records/$id.end" ] || [ "$uptime" -ge "$next_check" ]; then
            case $(status_of "$id") in
            *' ended '*' 0') continue ;;
            *' ended '* | *' lost'*) return 1 ;;
            esac
        fi
        open="$open $id"
    done
    if [ -n "$after" ] && [ -z "$open" ] && read_clock; then
        eval "saved_${submission}_arrival=${now}000"
        expires=$((now + expires - submitted / 1000))
        save "$submission" expires
    fi
    after=$open watched="$watched $open"
}

# A host on which the job has failed gives the others a head start.
note_failed_tries() {
    set -- "$folder"/failed.*
    [ -e "$1" ] && [ $# != "$failures" ] || return 0
    failures=$#
    set -- "$folder"/failed.*."$key"
    [ ! -e "$1" ] || ! has_other_hosts || not_before=$((uptime + 5))
}

retry_after_restart() {
    local json log
    case $(readlink "$gpufind_records/$submission.start") in '' | *" $gpufind_boot "*) return ;; esac
    log=$(tail -n +3 "$gpufind_records/$submission.job")
    read -r json <"$folder/record" && true >"$folder/failed.${failures:-0}.$key" || return
    printf '\ngpufind: try %s of %s failed, since its host restarted\n' $((${failures:-0} + 1)) $((retries + 1)) >>"$log"
    make_pending "$submission" "$json" "$log" && rm -f "$folder/retriable.$key"
}

# The submission of a job with retries stays, with the job in its queue, until the last try has ended.
follow_try() {
    local queue='1: ' left=1 record="$gpufind_records/$submission"
    save "${submission}k0" queue left
    has_work=yes watched="$watched $submission"
    [ -L "$record.end" ] || [ -n "$is_check_due" ] || return 0
    case $(status_of "$submission") in
    *' ended '* | *' lost'*) remove_submission "$folder" ;;
    *' queued') [ ! -e "$folder/retriable.$key" ] || retry_after_restart ;;
    esac
}

# Whether a wrapper has made ID.start on this machine, and died before it replaced the pending record.
has_died_pending() {
    [ -L "$record.start" ] && [ ! -L "$record.end" ] && is_pending "$submission" && ! is_marked "$submission" || return
    case $(readlink "$record.start") in *" $gpufind_boot "*) ;; *) return 1 ;; esac
    [ -z "$(with_variable GPUFIND_WRAPPER "$submission")" ] && is_pending "$submission" && [ -L "$record.start" ]
}

# Fails if the single job waits no more. A wrapper that found the home full has taken its record along.
check_single() {
    local record="$gpufind_records/$submission" marker obstacle
    for marker in "$folder"/open/run.*."$key"; do
        [ ! -e "$marker" ] || [ -n "$(with_variable GPUFIND_WRAPPER "$submission")" ] || rm -f "$marker"
    done
    note_failed_tries
    if [ -L "$record.kill" ]; then
        give_up_job 143 'it was killed'
    elif has_died_pending; then
        end_pending "$submission" 125 'gpufind: its wrapper died before the command began'
    elif ! check_after; then
        give_up_job 124 "job $obstacle did not succeed"
    elif eval "expires=\${saved_${submission}_expires:-$expires}" && [ -z "$after$failures" ] && list_claims_once &&
        [ "$now" -ge "$expires" ]; then
        give_up_job 124 'its --wait ran out'
    elif [ ! -L "$record.start" ] && [ ! -e "$record.job" ]; then
        ln "$folder/record" "$record.job"
    fi
    [ "$uptime" -lt "$next_check" ] || is_check_due=yes next_check=$((uptime + 30))
    [ -d "$folder" ]
}
