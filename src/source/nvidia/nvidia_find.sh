# shellcheck shell=dash
# with_nvidia_smi CONFIGURED FUNCTION ARGUMENT...: calls FUNCTION with the program to run and the
# arguments. CONFIGURED may be empty. A non-interactive PATH often lacks nvidia-smi's folder.
with_nvidia_smi() {
    local smi="$1" function="$2"
    shift 2
    export LC_ALL=C
    set -f
    case $smi in
    '')
        smi=nvidia-smi
        PATH=$PATH:/usr/bin:/usr/local/bin:/usr/lib/wsl/lib:/usr/local/nvidia/bin:/opt/bin
        PATH=$PATH:/run/current-system/sw/bin:/usr/sbin
        ;;
    \~/*) smi=$HOME/${smi#??} ;;
    esac
    "$function" "$smi" "$@"
}
