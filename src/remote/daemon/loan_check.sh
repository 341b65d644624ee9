# shellcheck shell=dash
# A job gets the environment of the shell that starts it, so a kept shell will do only while a new login
# would give the same.

# check_login AGE: prints the section "current" unless a start-up file has changed in the last AGE seconds.
# A forwarded Kerberos ticket is as old as the login.
check_login() {
    local began changed
    [ -z "$KRB5CCNAME" ] || return
    began=$(($(date +%s) - $1))
    for changed in $(stat -L -c %Z ~/.*rc ~/.*env ~/.*profile ~/.*aliases ~/.config/fish/config.fish \
        ~/.config/fish/conf.d/* ~/.ssh/environment ~/.ssh/rc /etc/environment /etc/*shrc /etc/profile \
        /etc/profile.d/* /etc/zshenv /etc/zsh/* /etc/group 2>/dev/null); do
        [ "$changed" -lt "$began" ] || return
    done
    section current
}
