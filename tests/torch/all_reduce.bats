#!/usr/bin/env bats
# A real torchrun across simulated hosts, with gloo on the CPU. `make test-torch` runs it.
# shellcheck source=tests/e2e/helpers.bash
. "$BATS_TEST_DIRNAME/../e2e/helpers.bash"
# shellcheck source=tests/sim/slurm.bash
. "$SIM/slurm.bash"

setup_file() {
    lab_start 2
    slurm_start
}

setup() {
    fresh_world
    hosts gpu1 gpu2 '[slurm campus]' 'login = gpu1'
    cat >train.py <<'END'
import os
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor([dist.get_rank() + 1])
dist.all_reduce(total)
os.write(1, f"worker {dist.get_rank()} of {dist.get_world_size()} sums {total.item()}\n".encode())
dist.destroy_process_group()
END
    TORCHRUN=(-e GLOO_SOCKET_IFNAME=lo -- "$TORCH/bin/torchrun" train.py)
}

all_reduced() {
    same "$(grep sums <<<"$1" | sort)" "$(printf '%s of 4 sums 10\n' '0: worker '{0,1} '1: worker '{2,3})"
}

@test "four workers on two hosts agree on a sum, attached and detached" {
    try 0 run --nodes 2 -n 2 "${TORCHRUN[@]}"
    all_reduced "$output"
    try 0 run --nodes 2 -n 2 --detach --name sum "${TORCHRUN[@]}"
    try 0 wait sum
    all_reduced "$(gpufind logs sum)"
}

@test "and so they do on two nodes of a cluster" {
    try 0 run --slurm --nodes 2 -n 2 "${TORCHRUN[@]}"
    all_reduced "$output"
}
