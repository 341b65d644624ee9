# Writes what nvidia-smi would print for simulated GPUs: table, list, gpus.csv, apps.csv, fabric.csv.
# Given: folder, serial, model, total (a number, or "unified"). Each input line is one GPU:
#   idle | mig | error | lost | prohibited | USED:UTIL[:PID:NAME[:TYPE[:MODE]]]
# Traits may follow, each after a semicolon:
#   display, persistence-off, ecc=COUNT, mig-mode=TEXT, model=NAME, fabric=STATE,STATUS
#   hidden (the process table is blank, as in a container), cuda=TEXT (in the header)
#   process=PID,NAME,TYPE,MIB (may be repeated)
function rule(left, fill, joint, widths,    parts, count, i, text, piece) {
    count = split(widths, parts, " ")
    for (i = 1; i <= count; i++) {
        piece = sprintf("%" parts[i] "s", "")
        gsub(/ /, fill, piece)
        text = text (i == 1 ? left : joint) piece
    }
    return text left "\n"
}

function uuid(kind, number) {
    return sprintf("%s-%08x-0000-4000-8000-%012x", kind, serial, number)
}

function add_instances(gpu,    i) {
    for (i = 0; i < 3; i++) {
        mig = mig sprintf("| %2d %4d %3d %3d  | %15dMiB / %5dMiB    | 28      0 |  2   0    1    0    0 |\n",
                          gpu, i + 3, 0, i, i == 0 ? 9000 : 25, 19968)
        mig = mig "|                  |                 0MiB / 16383MiB  |           |                       |\n"
        mig = mig rule("+", "-", "+", "18 34 11 23")
        list = list sprintf("  MIG 2g.20gb     Device  %d: (UUID: %s)\n", i, uuid("MIG", gpu * 16 + i))
    }
}

function add_process(gpu, pid, name, type, used,    shown) {
    shown = length(name) > 38 ? "..." substr(name, length(name) - 34) : name
    processes = processes sprintf("| %4d   N/A  N/A %9d %6s   %-41s %7s |\n", gpu, pid, type, shown, used "MiB")
    if (type != "G")
        apps = apps sprintf("%s, %d, %d MiB, %s\n", uuid("GPU", gpu), pid, used, name)
}

function read_traits(    parts, count, i, key, value, process) {
    split("", trait)
    count = split($0, parts, ";")
    $0 = parts[1]
    for (i = 2; i <= count; i++) {
        key = value = parts[i]
        sub(/=.*/, "", key)
        sub(/^[^=]*=/, "", value)
        trait[key] = value
        if (key == "process" && split(value, process, ","))
            add_process(NR - 1, process[1], process[2], process[3], process[4])
    }
    hidden = hidden || "hidden" in trait
    cuda = either("cuda", cuda)
}

function either(key, otherwise) {
    return key in trait ? trait[key] : otherwise
}

BEGIN { FS = ":"; cuda = "12.4" }

{ read_traits() }

$1 == "lost" {
    notice = sprintf("Unable to determine the device handle for GPU%d: 0000:34:00.0: Unknown Error\n", NR - 1)
    next
}

{
    gpu = NR - 1
    used = $1 ~ /^[0-9]/ ? $1 : 4
    load = $1 == "mig" ? "N/A" : $1 == "error" ? "ERR!" : ($2 + 0) "%"
    mode = $1 == "prohibited" ? "Prohibited" : $6 != "" ? $6 : "Default"
    card = either("model", model)
    memory = total == "unified" ? "Not Supported" : sprintf("%7sMiB / %6dMiB", used, total)
    rows = rows sprintf("| %3d  %-30.30s %-3s |   00000000:%02X:00.0 %3s | %20s |\n", gpu, card,
                        "persistence-off" in trait ? "Off" : "On", gpu + 1, "display" in trait ? "On" : "Off",
                        either("ecc", "N/A"))
    rows = rows sprintf("| 30%%  %3dC    P2           %4dW /  350W | %22s | %7s %12s |\n",
                        31 + $2 / 2, 22 + $2 * 3, memory, load, mode)
    rows = rows sprintf("|%41s|%24s| %20s |\n", "", "", either("mig-mode", $1 == "mig" ? "Enabled" : "N/A"))
    rows = rows rule("+", "-", "+", "41 24 22")
    list = list sprintf("GPU %d: %s (UUID: %s)\n", gpu, card, uuid("GPU", gpu))
    csv = csv sprintf("%d, %s, %s, %s MiB, %d MiB, %d %%, %s, %s, %s, %s\n", gpu, uuid("GPU", gpu), card, used, total,
                      $2, mode, either("ecc", "[N/A]"), "persistence-off" in trait ? "Disabled" : "Enabled",
                      "display" in trait ? "Enabled" : "Disabled")
    fabric = fabric sprintf("%d, %s\n", gpu, either("fabric", "Completed, Success"))
    if ($1 == "mig")
        add_instances(gpu)
    if ($3 != "")
        add_process(gpu, $3, $4, $5 != "" ? $5 : "C", used)
}

END {
    wide = rule("+", "-", "", "89")
    table = notice wide sprintf("| %-87s |\n", "NVIDIA-SMI 550.00 (simulated)     Driver Version: 550.00     CUDA Version: " cuda)
    table = table rule("|", "-", "+", "41 24 22")
    table = table "| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |\n"
    table = table "| Fan  Temp   Perf          Pwr:Usage/Cap |           Memory-Usage | GPU-Util  Compute M. |\n"
    table = table rule("|", "=", "+", "41 24 22") rows "\n"
    if (mig != "")
        table = table wide sprintf("| %-87s |\n", "MIG devices:") rule("|", "=", "+", "18 34 11 23") mig "\n"
    table = table wide sprintf("| %-87s |\n", "Processes:") rule("|", "=", "", "89")
    table = table (processes != "" || hidden ? processes : sprintf("|  %-86s |\n", "No running processes found")) wide
    printf "%s", table >(folder "/table")
    printf "%s", list >(folder "/list")
    printf "index, uuid, name, memory.used [MiB], memory.total [MiB], utilization.gpu [%%], compute_mode, %s\n%s",
           "ecc.errors.uncorrected.volatile.total, persistence_mode, display_active", csv >(folder "/gpus.csv")
    printf "index, fabric.state, fabric.status\n%s", fabric >(folder "/fabric.csv")
    printf "gpu_uuid, pid, used_gpu_memory [MiB], process_name\n%s", apps >(folder "/apps.csv")
}
