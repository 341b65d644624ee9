# Kills a client at a chosen step, by wrapping the programs that the remote scripts call.

# kill_at N: the Nth call of ln, mv or setsid on any host kills the process in $WORK/client first.
kill_at() {
    local program
    : >"$WORK/steps"
    rm -f "$WORK/client"
    for program in ln mv setsid; do
        cat >"$LAB/bin/$program" <<END
#!/bin/sh
echo >>"$WORK/steps"
if [ "\$(wc -l <"$WORK/steps")" -ge $1 ] && /usr/bin/mv "$WORK/client" "$WORK/killed" 2>/dev/null; then
    kill -KILL "\$(cat "$WORK/killed")"
fi
exec /usr/bin/$program "\$@"
END
        chmod +x "$LAB/bin/$program"
    done
}

kill_nowhere() {
    rm -f "$LAB"/bin/{ln,mv,setsid}
}

# doomed ARGUMENT...: runs gpufind as the client that kill_at kills.
doomed() {
    # shellcheck disable=SC2016
    sh -c 'echo $$ >"$0/client"; exec "$@"' "$WORK" "$GPUFIND" -F "$WORK/ssh_config" "$@"
}
