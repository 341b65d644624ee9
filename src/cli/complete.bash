# gpufind's completion for bash. Load it with: source <(gpufind completion bash)
_gpufind() {
    local words typed=${COMP_LINE:0:COMP_POINT}
    read -r -a words <<<"$typed"
    [[ $typed != *' ' ]] || words+=('')
    mapfile -t COMPREPLY < <("${words[0]}" completion words -- "${words[@]:1}" 2>/dev/null | cut -f1)
    # Bash replaces only what follows the last = or : of the word.
    local last=${words[${#words[@]} - 1]}
    local kept=${last%"${last##*[=:]}"}
    COMPREPLY=("${COMPREPLY[@]#"$kept"}")
}
complete -o default -F _gpufind gpufind
