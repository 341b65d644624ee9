# gpufind's completion for fish. Load it with: gpufind completion fish | source
function __gpufind_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    $words[1] completion words -- $words[2..] "$current" 2>/dev/null | string match -r '.+'
    or __fish_complete_path "$current"
end
complete -c gpufind -f -a '(__gpufind_complete)'
