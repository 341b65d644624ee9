# shellcheck shell=dash
# print_node RECORD: prints the address of the first node of a job that Slurm has started. A node's
# name need not be known to DNS, so Slurm's own address for it comes first.
print_node() {
    local nodes node address
    find_slurm
    nodes=$(readlink "$HOME/$1.slurm" | cut -d' ' -f3)
    [ -n "$nodes" ] || return 0
    node=$(scontrol show hostnames "$nodes" | head -n 1)
    [ -n "$node" ] || return 0
    address=$(scontrol show node "$node" | sed -n 's/^ *NodeAddr=\([^ ]*\).*/\1/p')
    printf '\nnode %s\n' "${address:-$node}"
} </dev/null
