#compdef gpufind
# gpufind's completion for zsh. Load it with: source <(gpufind completion zsh)
_gpufind() {
    local -a found
    found=(${(f)"$($words[1] completion words -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
    found=(${${found//:/\\:}/$'\t'/:})
    if (($#found)); then _describe gpufind found; else _files; fi
}
if [[ $funcstack[1] == _gpufind ]]; then _gpufind "$@"; else compdef _gpufind gpufind; fi
