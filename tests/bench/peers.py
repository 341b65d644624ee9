"""gpufind beside the parallel ssh tools, all fetching nvidia-smi and the owners of processes."""

import os
import shutil
import subprocess

from measure import (
    GPUFIND, LAB, PEER_COMMAND, Run, addresses, finish, hosts_ok, middle, run, ssh_config, target,
    write,
)

SAME_EXCHANGE = "KexAlgorithms curve25519-sha256\n"
FAN_OUT = "64"


def peers(config: str, hosts: list[str]) -> dict[str, list[str]]:
    listing = write("peer_hosts", "\n".join(hosts) + "\n")
    options = f"-F {config} -o BatchMode=yes"
    return {
        "xargs ssh": ["xargs", "-a", listing, "-P", FAN_OUT, "-I{}", "ssh", *options.split(), "{}",
                      PEER_COMMAND],
        "pdsh": ["env", f"PDSH_SSH_ARGS={options}", "pdsh", "-R", "ssh", "-f", FAN_OUT, "-w",
                 f"^{listing}", PEER_COMMAND],
        "clush": ["clush", "-n", "-f", FAN_OUT, "-o", options, "--hostfile", listing, PEER_COMMAND],
        "parallel-ssh": ["parallel-ssh", "-i", "-p", FAN_OUT, "-x", options, "-h", listing,
                         PEER_COMMAND],
    }


def show(name: str, result: Run, answered: int, count: int) -> None:
    print(f"  {name:28} {result.wall:6.2f} s wall {result.cpu:6.3f} s CPU  {answered}/{count}",
          flush=True)


def take_turns(commands: dict[str, list[str]], count: int, times: int) -> dict[str, Run]:
    """In turns, so that a slow spell of the machine falls on all alike."""
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(times)]
    results = {name: middle([each[name] for each in rounds]) for name in commands}
    for name, result in results.items():
        show(name, result, max(hosts_ok(result), result.output.count("NVIDIA-SMI")), count)
    return results


def compare(title: str, hosts: list[str], lines: str, as_shipped: bool) -> None:
    print(f"{len(hosts)} hosts, {title}, with the same key exchange", flush=True)
    config = ssh_config("same", SAME_EXCHANGE + lines)
    command = [GPUFIND, "-F", config, "--json", *hosts]
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
    take_turns({"gpufind, very first run": command}, len(hosts), 1)
    results = take_turns({"gpufind": command, **peers(config, hosts)}, len(hosts),
                         3 if len(hosts) <= 64 else 1)
    ours = results.pop("gpufind")
    if as_shipped:
        print("  and the peers as shipped:")
        take_turns(peers(ssh_config("shipped", lines), hosts), len(hosts), 1)
    target(f"{title}: hosts lost", len(hosts) - hosts_ok(ours), 0)
    if len(hosts) == 64:
        theirs = results.values()
        target(f"{title}: wall / best peer's", ours.wall / min(each.wall for each in theirs), 0.8)
        target(f"{title}: CPU / best peer's", ours.cpu / min(each.cpu for each in theirs), 0.2)


def hashed_known_hosts() -> str:
    key = " ".join((LAB / "authority.pub").read_text().split()[:2])
    others = "".join(f"other{number}.example {key}\n" for number in range(2000))
    path = write("hashed", others + (LAB / "known_hosts").read_text())
    subprocess.run(["ssh-keygen", "-H", "-f", path], check=True, capture_output=True)
    return path


def main() -> None:
    for count in map(int, os.environ.get("HOSTS", "1 16 64 256").split()):
        compare("by address", addresses(count), "", "HOSTS" not in os.environ)
    compare("3,000 hashed known hosts", addresses(64),
            f"UserKnownHostsFile {hashed_known_hosts()}", False)
    aliases = "\n".join((LAB / "aliases").read_text().splitlines()[:128])
    compare("64 aliases", [f"gpu{number}" for number in range(1, 65)], aliases, False)
    finish()


main()
