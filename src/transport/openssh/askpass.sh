# shellcheck shell=dash
# answer_prompt PROMPT MESSAGE: ends the calling ssh at a host's prompt, which ssh begins with
# "(USER@HOST)". Declines ssh's own questions, such as for a passphrase, so that ssh goes on.
answer_prompt() {
    case $1 in
    \(* | *"'s password: ")
        echo "$2" >&2
        kill -s KILL "$PPID"
        ;;
    esac
    return 1
}
