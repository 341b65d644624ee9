# shellcheck shell=dash
# What only a few models need besides the table. Other hosts are spared the time.

# has_fabric TEXT: whether it names a model that reports an NVSwitch fabric: Hopper and later,
# except the PCIe cards.
has_fabric() {
    case $1 in
    *' H'[1-9]00' '[PN]*) false ;;
    *' '[HB][1-9]0* | *' G'[HB][2-9]0* | *' L20'[XYZ]*) true ;;
    *) false ;;
    esac
}

# show_extras SMI WANT_FABRIC MODEL_LINE...: WANT_FABRIC is "yes" or empty.
show_extras() {
    local smi="$1" want_fabric="$2" line unified=''
    shift 2
    for line; do
        if [ -n "$want_fabric" ] && has_fabric "$line"; then
            want_fabric=''
            section fabric
            "$smi" --query-gpu=index,fabric.state,fabric.status --format=csv 2>&1 </dev/null
        fi
        case $line in
        *' GB10'* | *Thor* | *Orin*) unified=yes ;;
        esac
    done
    [ -n "$unified" ] || return 0
    section meminfo
    grep ^Mem /proc/meminfo
}

# show_extras_for SMI WANT_FABRIC LINES
show_extras_for() {
    local IFS='
'
    # shellcheck disable=SC2086
    show_extras "$1" "$2" $3
}
