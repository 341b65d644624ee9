# shellcheck shell=dash disable=SC2030,SC2031
# Becomes the job, and keeps a shell's start-up files and Accelerate's saved settings from choosing other
# GPUs for it. The job's variables are in force here: any name may be the user's, and the PATH may lack
# the usual tools. So a function that sets variables is called only within $( ), and tools with command -p.

gpufind_set_device_names() {
    names='CUDA_DEVICE_ORDER GPU_DEVICE_ORDINAL CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES
        NVIDIA_VISIBLE_DEVICES APPTAINERENV_CUDA_VISIBLE_DEVICES SINGULARITYENV_CUDA_VISIBLE_DEVICES'
}

# gpufind_devices SHELL: prints a line for that shell that gives those variables their present values.
gpufind_devices() {
    case $1 in
    *csh) set -- "setenv %s '%s'; " 'unsetenv %s; ' ;;
    fish) set -- "set -gx %s '%s'; " 'set -eg %s; ' ;;
    *) set -- "export %s='%s' && " 'unset %s && ' ;;
    esac
    gpufind_set_device_names
    # shellcheck disable=SC2059,SC2154
    for name in $names; do
        if eval "[ -n \"\${$name+set}\" ] && value=\$$name"; then
            case $value in
            *[\'\\!]*) ;;
            *) printf "$1" "$name" "$value" ;;
            esac
        else
            printf "$2" "$name"
        fi
    done
    # shellcheck disable=SC2059
    printf "$2" GPUFIND_DEVICES
    echo true
}

gpufind_is_shell() {
    case ${1##*/} in
    bash | zsh | csh | tcsh | fish) command -v -- "$1" >/dev/null ;;
    *) false ;;
    esac
}

# gpufind_read_flags WORD...: reads a shell's arguments. Sets `flags` to those that choose its start-up
# files, and `text` to the position of the text of -c, or to nothing.
gpufind_read_flags() {
    local position=1 has_text=''
    flags='' text=''
    while [ $# -gt 0 ]; do
        case $1 in
        --login | --norc | --noprofile | --no-rcs | --no-config) flags="$flags $1" ;;
        --rcfile | --init-file) [ $# -lt 2 ] || { shift && position=$((position + 1)); } ;;
        --*) ;;
        [-+]*)
            case $1 in *c*) has_text=yes ;; esac
            case $1 in *l*) flags="$flags -l" ;; esac
            case $1 in *i*) flags="$flags -i" ;; esac
            case $1 in *f*) flags="$flags -f" ;; esac
            case $1 in *[oO]) [ $# -lt 2 ] || { shift && position=$((position + 1)); } ;; esac
            ;;
        *) text=${has_text:+$position} && return ;;
        esac
        shift
        position=$((position + 1))
    done
}

# gpufind_changed_by SHELL FLAG...: prints a device variable that the shell's start-up files change, and
# fails if there is none. A pipe could be held open by what those files leave running.
gpufind_changed_by() (
    file=$(command -p mktemp) || exit
    trap 'command -p rm -f "$file"' EXIT
    "$(command -pv setsid)" "$(command -pv timeout)" -s KILL 20 "$@" -c 'echo; /usr/bin/env' </dev/null >"$file"
    command -p grep -q ^GPUFIND_RECORD= "$file" || exit
    gpufind_set_device_names
    for name in $names; do
        [ "$(command -p grep "^$name=" "$file")" = "$(eval "echo \"\${$name+$name=\$$name}\"")" ] ||
            { echo "$name" && exit; }
    done
    exit 1
) 2>/dev/null

# gpufind_check_shell SHELL FLAG...: for a shell to which no text can be handed.
gpufind_check_shell() {
    local name file
    name=$(gpufind_changed_by "$@") || return 0
    case ${1##*/} in
    bash) set -- "$1" "${BASH_ENV-}" ~/.bash_profile ~/.profile ~/.bashrc ;;
    zsh) set -- "$1" "${ZDOTDIR:-$HOME}/.zshenv" "${ZDOTDIR:-$HOME}/.zprofile" "${ZDOTDIR:-$HOME}/.zshrc" ;;
    fish) set -- "$1" "${XDG_CONFIG_HOME:-$HOME/.config}/fish/config.fish" ;;
    *) set -- "$1" ~/.tcshrc ~/.cshrc ;;
    esac
    file=$(shift && command -p grep -ls "^[^#]*$name" "$@" | command -p head -n 1)
    printf 'gpufind: %s sets %s, so %s would leave the GPUs of this job; remove that line, or skip it where GPUFIND_JOB_ID is set\n' \
        "${file:-a start-up file}" "$name" "${1##*/}" >&2
    exit 125
}

# gpufind_check_accelerate ARGUMENT...
gpufind_check_accelerate() {
    local file="${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}/accelerate/default_config.yaml"
    while [ $# -gt 0 ]; do
        case $1 in
        --gpu[-_]ids*) return ;;
        --config[-_]file) file=${2-} ;;
        --config[-_]file=*) file=${1#*=} ;;
        *.py) break ;;
        esac
        shift
    done
    case $file in \~/*) file=$HOME${file#?} ;; esac
    command -p grep -Eqs "^ *\"?gpu_ids\"? *:[^#a-z]*[0-9]" "$file" || return 0
    printf 'gpufind: %s has gpu_ids, so Accelerate would leave the GPUs of this job; add --gpu_ids all after launch\n' "$file" >&2
    exit 125
}

# gpufind_interpreter PROGRAM: prints the words of its #! line, without env.
gpufind_interpreter() {
    local line
    line=$(command -p head -c 200 "$1" | command -p head -n 1)
    case $line in
    \#!*env\ *) line=${line#*env } && echo "${line#-S}" ;;
    \#!*) echo "${line#??}" ;;
    esac
} 2>/dev/null

# gpufind_check_program WORD...: prints something for bash -c, which gpufind_plan can keep from .bashrc.
gpufind_check_program() {
    local shell="$1"
    gpufind_is_shell "$shell" || return 0
    shift
    gpufind_read_flags "$@"
    # shellcheck disable=SC2086
    [ "${shell##*/}$flags${BASH_ENV-}" = bash ] || (export SHLVL=3 && gpufind_check_shell "$shell" $flags) || exit
    [ "${shell##*/}" != bash ] || echo "$text"
}

# gpufind_check_words WORD...: looks at each program that the first words may name, also in shell text.
# shellcheck disable=SC2046,SC2048,SC2086
gpufind_check_words() {
    local count=0 path
    set -f
    IFS="$IFS;&|()'\"\`"
    set -- $*
    unset IFS
    while [ $# -gt 0 ] && [ $((count += 1)) -le 200 ]; do
        case ${1##*/}:${2-} in
        accelerate:launch | accelerate-launch:* | accelerate.commands.launch:*) gpufind_check_accelerate "$@" ;;
        esac
        if gpufind_is_shell "$1"; then
            gpufind_check_program "$@"
        elif command -v -- "$1" >/dev/null 2>&1 && path=$(command -v -- "$1") && [ -f "$path" ] && [ -x "$path" ]; then
            gpufind_check_program $(gpufind_interpreter "$path") ''
        fi
        shift
    done
}

# gpufind_plan WORD...: prints shell text that becomes the job, given the same arguments. A shell that is
# the job's own program reads its start-up files as ever, and then gets the devices back.
# shellcheck disable=SC2016,SC2086
gpufind_plan() {
    program=$1 shell='' restore='eval "$GPUFIND_DEVICES"'
    ! gpufind_is_shell "$1" || { shell=${1##*/} && shift && gpufind_read_flags "$@"; }
    case $shell:${text-}:$# in
    :*) start='exec "$@"' ;;
    fish:*) start="exec \"\$1\" -C '$restore' $(gpufind_arguments $(($# + 1)) 0)" ;;
    *::[1-9]*) start='exec "$@"' shell='' && set -- "$program" "$@" ;;
    bash::0) start="exec \"\$1\" --rcfile /dev/fd/9 9<<'END'
exec 9<&-; [ ! -r ~/.bashrc ] || . ~/.bashrc; $restore
END" ;;
    *::0) start='exec "$@"' && gpufind_check_shell "$program" -i ;;
    *) start="exec \"\$1\" $(gpufind_arguments $(($# + 1)) $((text + 1)) "$restore || exit 125; ")" ;;
    esac
    nest=$(gpufind_check_words "$@") || exit
    # Under ssh, a further bash -c reads .bashrc as well, unless SHLVL says that it is nested.
    if [ -n "$nest" ] || { [ -s ~/.bashrc ] && command -p grep -qs '^[^#]*_VISIBLE_DEVICES' ~/.bashrc; }; then
        nest=$(export SHLVL=0 && gpufind_changed_by bash)
    fi
    [ -z "$shell" ] || echo "export GPUFIND_DEVICES=\"\$(gpufind_devices $shell)\""
    case $shell:$nest in
    *:) ;;
    bash:*) echo 'GPUFIND_DEVICES="export SHLVL=3 && $GPUFIND_DEVICES"' ;;
    *) echo 'export SHLVL=3' ;;
    esac
    echo "$start"
}

# gpufind_arguments LAST POSITION [PREFIX]: prints "${2}" to "${LAST}", with the prefix on one of them.
gpufind_arguments() {
    local position=1
    while [ $((position += 1)) -le "$1" ]; do
        [ $position != "$2" ] || printf "'%s'" "$3"
        printf '"%s" ' "\${$position}"
    done
}

# gpufind_exec WORD...: the steps of --setup come first, and end with a call of their own.
gpufind_exec() {
    [ -z "${GPUFIND_SETUP-}" ] || exec "$@"
    eval "$(gpufind_plan "$@")"
    exit 125 # the plan has refused the job, and said why
}
