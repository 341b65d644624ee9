# Kills a client at a chosen step, by wrapping the programs that the remote scripts call.

# kill_at N: the Nth call of ln, mv or setsid on any host kills the process in $WORK/client first.
kill_at() {
    local program
    : >"$WORK/steps"
    rm -f "$WORK/client"
    echo "$1" >"$WORK/fatal_step"
    # They stay until the test ends: a job that outlives its client may be inside one.
    [ ! -e "$LAB/bin/ln" ] || return 0
    for program in ln mv setsid; do
        cat >"$LAB/bin/$program" <<END
#!/bin/sh
echo >>"$WORK/steps"
if [ "\$(wc -l <"$WORK/steps")" -ge "\$(cat "$WORK/fatal_step")" ] && /usr/bin/mv "$WORK/client" "$WORK/killed" 2>/dev/null; then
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
