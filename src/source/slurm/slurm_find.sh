# shellcheck shell=dash
# Puts Slurm's commands on the PATH. Many sites do that only for a login shell.
find_slurm() {
    local found
    ! command -v scontrol >/dev/null || return 0
    found=$("${SHELL:-sh}" -l -c /usr/bin/env </dev/null 2>/dev/null)
    PATH=$PATH:$(printf '%s\n' "$found" | sed -n 's/^PATH=//p' | tail -n 1)
    PATH=${PATH%:}:/usr/local/bin:/opt/slurm/bin:/cm/shared/apps/slurm/current/bin
    found=$(printf '%s\n' "$found" | sed -n 's/^SLURM_CONF=//p' | tail -n 1)
    [ -z "$found" ] || export SLURM_CONF="$found"
}
