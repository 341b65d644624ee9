# shellcheck shell=dash
# Runs on each compute node of a job with several, as: sh -c TEXT gpufind RECORD SRUN NODES GPUS COMMAND...
# The nodes cannot ask each other for a free port, so it follows from Slurm's id of the job.
record_start() {
    command -p ln -sT "$SLURM_JOB_ID $(command -p date +%s)000 $SLURM_JOB_NODELIST" "$1.slurm" 2>/dev/null
}

# first_address SCONTROL
first_address() {
    set -- "$1" "$("$1" show hostnames "$SLURM_JOB_NODELIST" | command -p head -n 1)"
    set -- "$2" "$("$1" show node "$2" 2>/dev/null | command -p sed -n 's/^ *NodeAddr=\([^ ]*\).*/\1/p')"
    echo "${2:-$1}"
}

record_start "$1"
MASTER_ADDR=${MASTER_ADDR:-$(first_address "${2%/*}/scontrol")}
export MASTER_ADDR MASTER_PORT="${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 9000))}"
export NODE_RANK="$SLURM_NODEID" WORLD_SIZE=$(($3 * $4))
export PET_MASTER_ADDR="$MASTER_ADDR" PET_MASTER_PORT="$MASTER_PORT" PET_NODE_RANK="$NODE_RANK"
export PET_NNODES="$3" PET_NPROC_PER_NODE="$4"
# The shell outlives a signal that is meant for the command, so that Slurm waits for the command.
trap : INT TERM
(shift 4 && exec "$@")
set -- "$1" "$?"
# srun would report the highest status, which is that of a rank that it has killed.
[ "$2" = 0 ] || command -p ln -sT "$2" "$1.failed" 2>/dev/null
exit "$2"
