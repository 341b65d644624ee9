# shellcheck shell=sh disable=SC2154
# The whole cluster. Given: $stamp, which every real time then starts with and no free text can know.
export LC_ALL=C SLURM_TIME_FORMAT="$stamp%s"

# ask PART ARGUMENT...: what scontrol prints, and in PART-status how it ended.
ask() {
    part=$1
    shift
    section "$part"
    { complaint=$(scontrol -a -o "$@" 2>&1 >&3); } 3>&1
    status=$?
    section "$part-status"
    echo "$status $complaint"
    return "$status"
}

ask nodes -d show node || return
section enough
section groups
id -Gn | tr ' ' ,
ask partitions show partition
ask reservations show reservation
# With PrivateData, some versions crash on the details.
ask jobs -d show job || ask plain-jobs show job
