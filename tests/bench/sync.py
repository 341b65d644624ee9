"""A second --sync of 5,000 files beside a second plain rsync of them, in turns."""

import os
import statistics
import subprocess

from measure import GPUFIND, LAB, address, finish, run, ssh_config, target, wait_for

FILES, TURNS = 5000, 9

project = LAB / "project"
for number in range(FILES):
    path = project / f"package{number % 100}/module{number}.py"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(os.urandom(1000).hex())
os.chdir(project)
subprocess.run("git init -q && git add .", shell=True, check=True)

config = ssh_config("plain")
store = LAB / "home/.local/state/gpufind/snapshots"
job = [GPUFIND, "-F", config, "run", address(1), "--detach"]
rsync = ["rsync", "-a", "--exclude=.git", "-e", f"ssh -F {config}", "./", f"{address(1)}:plain/"]


def timed(command: list[str]) -> float:
    """Starts once the host has no job, and has made its spare copy."""
    wait_for(lambda: not any(store.glob("*/*/working")) and not any(LAB.glob("claims/*")))
    result = run(command)
    assert command is rsync or "job: " in result.output, result.output
    return result.wall


def compare(name: str, edited: int) -> None:
    turns = []
    for turn in range(TURNS):
        for number in range(edited):
            (project / f"package{number}/module{number}.py").write_text(f"turn = {turn}\n" * 99)
        turns.append((timed(rsync), timed([*job, "--sync", "--", "true"]),
                      timed([*job, "--chdir", str(LAB), "--", "true"])))
    plain, synced, unsynced = (statistics.median(column) for column in zip(*turns))
    print(f"  {name}: rsync {plain:.2f} s; run --sync {synced:.2f} s; run {unsynced:.2f} s")
    target(f"what --sync adds to run / plain rsync, {name}", (synced - unsynced) / plain, 1.5)


print(f"  first copy: rsync {timed(rsync):.2f} s; "
      f"run --sync {timed([*job, '--sync', '--', 'true']):.2f} s")
compare("nothing edited", 0)
compare("10 files edited", 10)
wait_for(lambda: not any(store.glob("*/*/working")))
copies = [*store.glob("*/*/files/project"), LAB / "home/plain"]
assert len(copies) == 2 * TURNS + 2
assert all(len(list(copy.glob("*/*.py"))) == FILES for copy in copies)
finish()
