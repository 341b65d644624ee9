"""A fleet with slow logins and dead hosts, kept connections, and the line for a prompt."""

import os
import subprocess
from pathlib import Path

from measure import (
    GPUFIND, LAB, Run, addresses, fault, finish, footprint, hosts_ok, lab, median, middle, run,
    ssh_config, ssh_over_masters, target, write,
)

HEALTHY = addresses(14)
HUNG = addresses(15)[-1]
SLOW_LOGIN = "User bash-user"


def gpufind(name: str, hosts: list[str], config: str) -> list[str]:
    """The hosts go in a file, since those on the command line are always waited for."""
    listing = write(name, "\n".join([f"claim-dir = {LAB}/claims", *hosts, ""]))
    return [GPUFIND, "-F", config, "-c", listing]


def disconnect() -> None:
    subprocess.run([GPUFIND, "-q", "disconnect"], check=True)


def show(name: str, result: Run) -> None:
    print(f"  {name:44} {result.wall:6.3f} s wall {result.cpu:6.3f} s CPU", flush=True)


def untidy_fleet(silent: str) -> None:
    config = ssh_config("slow", SLOW_LOGIN)
    tidy = [*gpufind("tidy.conf", HEALTHY, config), "--json"]
    untidy = [*gpufind("untidy.conf", [*HEALTHY, HUNG, silent], config), "--json"]
    show("16 hosts, two of them dead, first call", run(untidy))
    rounds = [(run(tidy), run(untidy)) for _ in range(5)]
    without, remembered = (middle([each[side] for each in rounds]) for side in (0, 1))
    run([*untidy, "--persist", "10m"])
    kept = median([*untidy, "--persist", "10m"], 9)
    disconnect()
    masters = ssh_over_masters(HEALTHY, SLOW_LOGIN)
    show("the same, later calls", remembered)
    show("the 14 healthy hosts alone", without)
    show("all 16, with persist", kept)
    show("ssh to the 14, over warm ControlMasters", masters)
    target("untidy: hosts lost", len(HEALTHY) - min(hosts_ok(remembered), hosts_ok(kept)), 0)
    target("untidy: with dead hosts / without", remembered.wall / without.wall, 1.3)
    target("untidy: persist / ssh over ControlMasters", kept.wall / masters.wall, 0.4)


def hundred_hosts() -> None:
    command = gpufind("hundred.conf", addresses(100), ssh_config("plain"))
    for _ in range(3):
        assert hosts_ok(run([*command, "--json", "--persist", "10m"])) == 100
    (lock,) = Path(os.environ["XDG_RUNTIME_DIR"], "gpufind").glob("*.pid")
    megabytes, _ = footprint(int(lock.stem.rpartition("-")[2]))
    disconnect()
    target("persist: MB for 100 hosts", megabytes, 20)
    summary = median([*command, "--cached", "--summary"], 41)
    assert summary.output.startswith("400/800 GPUs free")
    target("--cached --summary, 100 hosts: ms", summary.wall * 1000, 20)


def main() -> None:
    write("noisy/.bashrc", "sleep 0.5\n")
    lab("lab_hook default 'sleep 0.1'; lab_hook 15 'exec sleep 60'")
    try:
        with fault("silent") as port:
            untidy_fleet(f"127.0.0.1:{port}")
        lab('rm -r "$LAB"/hosts/127.* "$LAB/hosts/default/hook" "$LAB/noisy/.bashrc"')
        hundred_hosts()
    finally:
        disconnect()
    finish()


main()
