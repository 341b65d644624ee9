# shellcheck shell=dash
# ask SECTION ARGUMENT...: prints scontrol's answer, and in SECTION-status how scontrol ended.
ask() {
    local name="$1" complaint status
    shift
    section "$name"
    { complaint=$(scontrol -a -o "$@" 2>&1 >&3); } 3>&1
    status=$?
    section "$name-status"
    echo "$status $complaint"
    return "$status"
}

# read_cluster STAMP: every real time in the output starts with STAMP, which no free text can know.
read_cluster() {
    find_slurm
    export LC_ALL=C SLURM_TIME_FORMAT="$1%s"
    ask nodes -d show node || return
    section enough
    section groups
    id -Gn | tr ' ' ,
    ask partitions show partition
    ask reservations show reservation
    # With PrivateData, some versions crash on the details.
    ask jobs -d show job || ask plain-jobs show job
}
