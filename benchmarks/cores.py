"""What a second core gives each study's run, on simulated data of the size of real use.

python benchmarks/cores.py [STUDY ...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from run import RELVAL, command, show

DATA = {
    "pairs": "prices --days 5000 --assets 500",
    "statarb": "prices --days 2500 --assets 500",
    "options": "options --days 250",
    "auction": "auction --days 100 --assets 100",
}


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    show(["Study", "Data", "One core, s", "Two cores, s", "Ratio"])
    show(["---", "---", "--:", "--:", "--:"])
    for study in sys.argv[1:] or DATA:
        with tempfile.TemporaryDirectory() as scratch:
            data = f"{scratch}/data.parquet"
            simulate = [RELVAL, "simulate", *DATA[study].split(), "--out", data]
            subprocess.run(simulate, check=True, capture_output=True)
            times: dict[int, list[float]] = {1: [], 2: []}
            for count in (2, 1, 2):
                os.sched_setaffinity(0, cores[:count])
                times[count].append(command([study, "run", data, "--out", "run"], Path(scratch))[0])
        one, two = min(times[1]), min(times[2])
        show([study, f"`simulate {DATA[study]}`", f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}"])


if __name__ == "__main__":
    main()
