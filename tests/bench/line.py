"""How soon a freed GPU reaches a waiter, and what waiters cost a host."""

import json
import os
import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from measure import (
    GPUFIND, LAB, PORT, address, finish, hosts_ok, lab, round_trips, run, running, ssh_config,
    target, wait_for, write,
)

HOST = address(1)
INTERVAL = 2
REST = 90  # a waiter that is not next reads the host once in this time
TURNS = 8
# What a reading starts, besides the login, without the line's code.
PROCESSES_WITHOUT_LINE = 10

BUSY, GO, STARTS, CALLS, FORKS = (LAB / name for name in ("busy", "go", "starts", "calls", "forks"))
DIRECT = ssh_config("plain")
TRACED = ssh_config("traced", f"Port {int(PORT) + 1}\nHostKeyAlias [{HOST}]:{PORT}")


def start_traced_server() -> None:
    """A second way into the host, which logs each new process. Timings avoid it."""
    script = write("traced-sshd", "#!/bin/sh\nexec strace -f --seccomp-bpf -qqz -e signal=none "
                   f'-e trace=fork,vfork,clone,clone3 -o {FORKS} "$(command -v sshd)" "$@"\n')
    os.chmod(script, 0o755)
    lab(f"LAB_SSHD={script} lab_sshd traced 'ListenAddress {HOST}:{int(PORT) + 1}'")


def prepare_host(gpus: int) -> None:
    """Its GPUs show a process while the file BUSY exists."""
    shutil.rmtree(LAB / "claims", ignore_errors=True)
    for file in (STARTS, CALLS, BUSY):
        file.write_text("")
    lab(f'rm -rf "$LAB/hosts/busy" "$(lab_folder 1)"; '
        f"lab_gpus 1 'RTX 3090' 24576 {f'20000:90:{os.getpid()}:python ' * gpus}; "
        f'mv "$(lab_folder 1)" "$LAB/hosts/busy"; lab_gpus 1 "RTX 3090" 24576 {"idle " * gpus}; '
        f"lab_hook 1 'echo >>{CALLS}; [ ! -e {BUSY} ] || host={LAB}/hosts/busy'")


def count_lines(file: Path) -> int:
    return file.read_text().count("\n")


def count_links() -> tuple[int, int]:
    """Tickets and claims."""
    names = [link.name for link in LAB.glob("claims/[!.]*.claim")]
    tickets = sum("-t" in name for name in names)
    return tickets, len(names) - tickets


def gpufind(config: str, *arguments: str) -> list[str]:
    return [GPUFIND, "-F", config, "-H", HOST, *arguments]


def job(config: str, then: str, *options: str) -> list[str]:
    return gpufind(config, "run", "--wait", "--chdir", str(LAB), *options, "--",
                   "sh", "-c", f"date +%s.%N >>{STARTS}; : >{BUSY}; {then}")


def last_start() -> float:
    return float(STARTS.read_text().split()[-1])


@contextmanager
def line_of(commands: list[list[str]]) -> Iterator[ExitStack]:
    with ExitStack() as waiters:
        for count, command in enumerate(commands, 1):
            waiters.enter_context(running(command))
            wait_for(lambda: count_links()[0] == count)
        yield waiters
    wait_for(lambda: count_links()[0] == 0)


@contextmanager
def counting(name: str, unit: str, units: float) -> Iterator[list[int]]:
    """Prints what the host ran for each unit, and appends the number of nvidia-smi calls."""
    calls, forks, result = count_lines(CALLS), count_lines(FORKS), list[int]()
    yield result
    calls, forks = count_lines(CALLS) - calls, count_lines(FORKS) - forks
    print(f"  {name}, for each {unit}: {calls / units:.2f} nvidia-smi calls, "
          f"{(forks - calls) / units:.1f} other processes")
    result.append(calls)


def take_turns(waiters: ExitStack, command: list[str], length: int, by_job: bool) -> list[float]:
    """The seconds from each freeing to the next start. A newcomer keeps the line at its length."""
    delays = []
    for turn in range(TURNS):
        started = count_lines(STARTS)
        time.sleep(INTERVAL * (1 + turn / TURNS))  # so that the GPU is freed at every phase
        freed = time.time()
        if by_job:
            GO.write_text("\n")
        else:
            BUSY.unlink()
        wait_for(lambda: count_lines(STARTS) > started)
        delays.append(last_start() - freed)
        wait_for(lambda: count_links() == (length - 1, by_job) and BUSY.exists())
        waiters.enter_context(running(command))
        wait_for(lambda: count_links()[0] == length)
    return delays


@contextmanager
def line_behind_job(config: str, length: int) -> Iterator[tuple[ExitStack, list[str]]]:
    """Each job runs until a line is written to GO."""
    prepare_host(1)
    BUSY.unlink()
    command = job(config, f"read line <{GO}; rm {BUSY}")
    with running(command):
        wait_for(BUSY.exists)
        with line_of([command] * length) as waiters:
            yield waiters, command
    wait_for(lambda: count_links() == (0, 0))


def start_without_waiting() -> float:
    """The seconds that the round trips of a `run` take, with its login."""
    prepare_host(1)
    delays = []
    for _ in range(5):
        BUSY.unlink()
        began = time.time()
        run(job(DIRECT, "true"))
        delays.append(last_start() - began)
    print(f"  a job on a free GPU starts after {statistics.median(delays):.2f} s")
    return statistics.median(delays)


def report_delays(name: str, delays: list[float], most: float) -> None:
    print(f"  {name}: median {statistics.median(delays):.2f} s")
    target(f"{name}: longest wait for the GPU, in seconds", max(delays), most)


def handover() -> None:
    most = round(INTERVAL + start_without_waiting(), 2)
    for length in (1, 20):
        with line_behind_job(DIRECT, length) as (waiters, command):
            delays = take_turns(waiters, command, length, by_job=True)
        report_delays(f"{length} in line, freed by a job", delays, 2)
        prepare_host(1)
        # What a job leaves on the GPU stands for work outside gpufind, once a reading shows it.
        command = job(DIRECT, f"sleep {2 * INTERVAL}")
        with line_of([command] * length) as waiters:
            delays = take_turns(waiters, command, length, by_job=False)
        report_delays(f"{length} in line, freed otherwise", delays, most)


def calls_while_waiting(name: str, requests: list[str]) -> int:
    """A claim holds the GPUs, since waiters then also list the claims to see it end."""
    prepare_host(8)
    BUSY.unlink()
    assert run(gpufind(DIRECT, "claim", "-n", "8")).output
    BUSY.touch()
    with line_of([job(TRACED, "true", *request.split()) for request in requests]):
        time.sleep(2 * INTERVAL)  # the newest waiter finds its place
        with counting(name, "second", REST) as calls:
            time.sleep(REST)
        assert count_links() == (len(requests), 1)
    return calls[0]


def steady() -> None:
    one = calls_while_waiting("1 in line", ["-n 1"])
    alike = calls_while_waiting("20 in line", ["-n 1"] * 20)
    target("nvidia-smi calls of 20 waiters / of one", alike / one, 2)
    mixed = calls_while_waiting("20 of mixed sizes", ["-n 1", "-n 4", "-n 2", "-n 1", "-n 8"] * 4)
    target("nvidia-smi calls of 20 waiters of mixed sizes / of one", mixed / one, 2)


def turnover() -> None:
    for length in (1, 20):
        with line_behind_job(TRACED, length) as (waiters, command):
            began = time.monotonic()
            with counting(f"{length} in line", "job that starts", TURNS):
                take_turns(waiters, command, length, by_job=True)
            print(f"    a job started every {(time.monotonic() - began) / TURNS:.1f} s")


def count_processes(command: list[str]) -> int:
    before = count_lines(FORKS)
    assert hosts_ok(run(command)) == 1
    return count_lines(FORKS) - before


def plain() -> None:
    prepare_host(8)
    login = count_processes(["ssh", "-F", TRACED, HOST, """echo '"status": "ok"'"""])
    reading = gpufind(TRACED, "--json")
    target("nobody waits: processes of a reading", count_processes(reading) - login,
           PROCESSES_WITHOUT_LINE)
    with line_of([job(DIRECT, "true")] * 3):
        assert len(json.loads(run(reading).output)["hosts"][0]["tickets"]) == 3
        print(f"  3 wait: a reading starts {count_processes(reading) - login} processes")
        target("3 wait: round trips for one host", round_trips(""), 7)


def main() -> None:
    """PARTS in the environment names some of the parts."""
    os.mkfifo(GO)
    start_traced_server()
    for part in (plain, handover, steady, turnover):
        if part.__name__ in os.environ.get("PARTS", part.__name__):
            part()
    lab('rm -rf "$LAB/claims" "$LAB/hosts/busy" "$(lab_folder 1)"')
    finish()


main()
