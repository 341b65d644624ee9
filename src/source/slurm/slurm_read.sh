# shellcheck shell=dash
# ask SECTION ARGUMENT...: prints scontrol's answer, and in SECTION-status how scontrol ended.
# What scontrol said on standard error stays in $complaint.
ask() {
    local name="$1" status
    shift
    section "$name"
    { complaint=$(scontrol -a -o "$@" 2>&1 >&3); } 3>&1
    status=$?
    section "$name-status"
    echo "$status $complaint"
    return "$status"
}

# Prints the login node's names. The controller goes by the name of an address, not by hostname.
show_names() {
    local address
    section names
    uname -n
    for address in $(hostname -I 2>/dev/null); do
        timeout 1 getent hosts "$address" | cut -d' ' -f2-
    done 2>/dev/null
}

# read_rules: asks the last three questions only of a cluster whose settings call for them.
read_rules() {
    local partitions config
    partitions=$(ask partitions show partition)
    printf '%s\n' "$partitions"
    ask reservations show reservation
    config=$(ask config show config)
    printf '%s\n' "$config"
    case $config in *accounting_storage/slurmdbd*) ask user show assoc_mgr flags=users "users=$(id -un)" ;; esac
    case $partitions in *ExclusiveTopo=YES* | *Exclusive=TOPO*) ask topology show topology ;; esac
    if printf '%s\n' "$partitions" | grep -o ' AllocNodes=[^ ]*' | grep -qv '=ALL$'; then show_names; fi
}

# show_node_lines FILE DEPTH: prints the NodeName lines of a slurm.conf and of the files it includes.
show_node_lines() {
    local first rest
    [ "$2" -lt 8 ] || return 0
    # Without -r, read joins continued lines as Slurm does.
    # shellcheck disable=SC2162,SC2016
    sed 's/#.*//; $G' "$1" | while read first rest; do
        case $first in
        [Nn]ode[Nn]ame=* | NODENAME=*) printf '%s\n' "$first $rest" ;;
        [Ii]nclude | INCLUDE) (cd "$(dirname "$1")" && show_node_lines "$rest" $(($2 + 1))) ;;
        esac
    done
}

# With PrivateData=partitions, scontrol and sinfo fail to list even the nodes, which are not private.
read_configured_nodes() {
    case $complaint in
    *load_partitions*denied*) section configured ;;
    *) return 1 ;;
    esac
    show_node_lines "$(scontrol show config | sed -n 's/^SLURM_CONF *= //p')" 0 2>/dev/null || true
}

# read_cluster STAMP WITH_JOBS: every real time in the output starts with STAMP, which no free text
# can know. WITH_JOBS is "yes" or empty.
read_cluster() {
    find_slurm
    export LC_ALL=C SLURM_TIME_FORMAT="$1%s" SLURM_BITSTR_LEN=0
    unset SLURM_TOPO_LEN
    ask nodes -d show node || read_configured_nodes || return
    section enough
    section groups
    id -Gn | tr ' ' ,
    read_rules
    # With PrivateData, some versions crash on the details.
    [ -z "$2" ] || ask jobs -d show job || ask plain-jobs show job
}
