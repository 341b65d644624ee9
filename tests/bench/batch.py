"""The three policies on one workload, and how soon a freed GPU is refilled.

The jobs only sleep, so sharing costs them nothing: this measures placement, not contention.
"""

import json
import random
from typing import Any

from measure import GPUFIND, LAB, address, finish, lab, run, ssh_config, target, write


def batch(lines: list[str], hosts: int, *options: str) -> Any:
    chosen = ",".join(address(number) for number in range(1, hosts + 1))
    jobs = write("jobs", "\n".join(lines))
    result = run([GPUFIND, "-F", ssh_config("plain"), "batch", jobs, "-H", chosen, "--fresh",
                  "--json", "--chdir", str(LAB), *options])
    report = json.loads(result.output)
    assert report["succeeded"] == len(lines)
    return report


def policies() -> None:
    seeded = random.Random(1)
    lines = [
        f"-n {seeded.choice([1, 1, 1, 2])} -m {seeded.choice([4, 6, 10, 16])}G "
        f"--util {seeded.choice([20, 30, 50, 90])} -- sleep {seeded.uniform(2, 5):.2f}"
        for _ in range(40)
    ]
    for policy in ("exclusive", "pack", "spread"):
        report = batch(lines, 2, "--policy", policy)
        print(f"  {policy:9} makespan {report['makespan_seconds']:.1f} s, occupation "
              f"{report['occupation_percent']:.0f}%, mean wait {report['mean_wait_seconds']:.1f} s")


def refill() -> None:
    times = write("times", "")
    batch([f"date +%s.%N >>{times}; sleep 0.{7 * n + 10}; date +%s.%N >>{times}"
           for n in range(12)], 1, "--max-gpus", "1")
    moments = [float(line) for line in (LAB / "times").read_text().split()]
    gaps = [start - end for end, start in zip(moments[1::2], moments[2::2])]
    target("longest wait of a freed GPU, in seconds", max(gaps), 1)


lab("for n in 1 2; do lab_gpus $n 'RTX 3090' 24576 idle idle idle idle; done")
policies()
refill()
lab('rm -r "$LAB"/hosts/127.*')
finish()
