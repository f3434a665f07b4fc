"""Time every feature through Python and the command line, beside its peers.

    python benchmarks/run.py [WORD ...] [--sizes small usual large] [--threads N]

Only the jobs whose names hold one of the words are run. The output is a Markdown table.
"""

import argparse
import importlib
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness import SIZES, Job

RELVAL = Path(sys.executable).with_name("relval")
_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS")


def jobs() -> dict[str, Job]:
    modules = sorted(path.stem for path in Path(__file__).parent.glob("*_jobs.py"))
    return {job.name: job for name in modules for job in importlib.import_module(name).JOBS}


def best_time(work: Callable[[], Any], *, patience: float = 3.0) -> tuple[float, Any]:
    """The least of up to six calls. One that takes longer than `patience` isn't repeated."""
    times: list[float] = []
    while len(times) < 6 and sum(times) < patience:
        began = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - began)
    return min(times), answer


def command(arguments: Sequence[str | Path], folder: Path, **environment: str) -> tuple[float, int]:
    """The seconds and peak kilobytes of one command. What it leaves in `folder` is removed."""
    before = set(folder.iterdir())
    with tempfile.TemporaryDirectory() as scratch:
        # GNU time starts the command from a small process, whose peak memory a child inherits
        timed = ["time", "-f", "%e %M", "-o", f"{scratch}/time", RELVAL, *arguments]
        done = subprocess.run(timed, cwd=folder, env=os.environ | environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        seconds, peak = Path(scratch, "time").read_text().split()
    for path in set(folder.iterdir()) - before:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return float(seconds), int(peak)


def measure(job: Job, size: str) -> list[str]:
    """One row. A peer's time counts only once its answer has been checked against ours."""
    with tempfile.TemporaryDirectory() as scratch:
        case = job.prepare(size, Path(scratch))
        case.ours()  # jax compiles in every process, and a virtual machine maps its memory lazily
        seconds, answer = best_time(case.ours)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        cells = [job.name, case.size, f"{seconds:.3g}", f"{peak / 1024:,.0f}", "", ""]
        if case.command:
            tries = [command(case.command, Path(scratch)) for _ in range(1 + (seconds < 2))]
            cells[4:] = f"{min(tries)[0]:.3g}", f"{min(tries)[1] / 1024:,.0f}"
        ratios = []
        for name, peer in case.peers.items():
            peer.check(answer, peer.run())
            ratio = best_time(peer.run)[0] / peer.share / seconds
            ratios.append(f"{ratio:,.{2 if ratio < 10 else 0}f}x {name}")
    return [*cells, ", ".join(ratios)]


def start_up() -> None:
    """The help, and the demo with and without compiled kernels."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as cache:
        rows = {"--help": min(command(["--help"], Path(scratch)) for _ in range(9))}
        for name in ("demo, compiling", "demo"):
            rows[name] = command(
                ["demo"], Path(scratch), NUMBA_CACHE_DIR=cache, XDG_CACHE_HOME=cache
            )
    for name, (seconds, peak) in rows.items():
        show([name, "", "", "", f"{seconds:.3g}", f"{peak / 1024:,.0f}", ""])


def show(cells: Sequence[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--case", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    home = tempfile.TemporaryDirectory()  # so that timed runs are no trials of the user's
    os.environ["RELVAL_HOME"] = home.name
    if options.case:
        warnings.simplefilter("ignore")
        print(json.dumps(measure(jobs()[options.case[0]], options.case[1])))
        return

    def chosen(name: str) -> bool:
        return not options.words or any(word in name for word in options.words)

    show(["Job", "Size", "Python, s", "MB", "Command, s", "MB", "Speed against peers"])
    show(["---", "---", "--:", "--:", "--:", "--:", "---"])
    if chosen("start-up"):
        start_up()
    threads = dict.fromkeys((*_POOLS, "LOKY_MAX_CPU_COUNT"), str(options.threads))
    for name in filter(chosen, jobs()):
        for size in options.sizes:
            case = [sys.executable, __file__, "--case", name, size]
            done = subprocess.run(
                case, env=os.environ | threads, stdout=subprocess.PIPE, check=True
            )
            show(json.loads(done.stdout.splitlines()[-1]))


if __name__ == "__main__":
    main()
