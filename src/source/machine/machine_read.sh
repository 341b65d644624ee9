# shellcheck shell=dash
# show_resources ROOT: prints the cores that are online, the load and the RAM. It starts no process.
show_resources() {
    local line
    section cpus
    read -r line <"$1/sys/devices/system/cpu/online" && echo "$line"
    section load
    read -r line <"$1/proc/loadavg" && echo "$line"
    section ram
    # MemTotal and MemAvailable are among the first three lines.
    for _ in 1 2 3; do
        read -r line && echo "$line"
    done <"$1/proc/meminfo"
} 2>/dev/null
