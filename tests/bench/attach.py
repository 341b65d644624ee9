"""How soon an attached job starts, and how fast its streams flow, beside ssh."""

import shlex
import subprocess

from measure import (
    GPUFIND, LAB, Run, address, finish, median, middle, run, ssh_config, target, write,
)

HOST = address(1)
STREAM_MB = 500


def gpufind(config: str, *options: str) -> list[str]:
    return [GPUFIND, "-F", config, "run", "--chdir", "/", *options, HOST, "--"]


def on_terminal(command: list[str]) -> list[str]:
    return ["script", "-qefc", shlex.join(command), "/dev/null"]


def share(name: str, ours: Run, theirs: Run, bound: float) -> None:
    assert "ran" in ours.output and "ran" in theirs.output
    print(f"  {name:32} {ours.wall:5.2f} s, ssh {theirs.wall:5.2f} s", flush=True)
    target(f"attach: {name} / ssh", ours.wall / theirs.wall, bound)


def beside(name: str, ours: list[str], theirs: list[str], bound: float) -> None:
    rounds = [(run(ours), run(theirs)) for _ in range(7)]
    share(name, middle([each[0] for each in rounds]), middle([each[1] for each in rounds]), bound)


def starts() -> None:
    job = ["echo", "ran"]
    config = ssh_config("slow", "User bash-user")
    ssh = ["ssh", "-F", config, HOST, *job]
    beside("run", [*gpufind(config), *job], ssh, 1.2)
    beside("on a terminal", on_terminal([*gpufind(config), *job]),
           on_terminal(["ssh", "-t", *ssh[1:]]), 1.2)
    beside("through the system's ssh", [*gpufind(config, "--transport", "openssh"), *job], ssh, 1.2)
    # One run follows another at once, so nothing can be prepared in between.
    kept = median([*gpufind(config, "--persist", "10m"), *job], 9)
    share("with persist", kept, median(ssh, 3), 0.5)


def streams() -> None:
    config = ssh_config("plain")
    for name, command in [("run", gpufind(config)), ("ssh", ["ssh", "-F", config, HOST])]:
        pipeline = f"head -c {STREAM_MB}000000 /dev/zero | {shlex.join(command)} cat | wc -c"
        result = run(["sh", "-c", pipeline])
        assert int(result.output) == STREAM_MB * 1_000_000
        print(f"  through cat on a host, by {name}: {STREAM_MB / result.wall:.0f} MB/s", flush=True)


def main() -> None:
    write("noisy/.bashrc", "sleep 0.5\n")
    try:
        starts()
        streams()
    finally:
        (LAB / "noisy/.bashrc").unlink()
        subprocess.run([GPUFIND, "-q", "disconnect"], check=True)
    finish()


main()
