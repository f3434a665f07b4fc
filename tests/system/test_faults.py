"""Interruptions, full disks, rival runs and lost workers, with real processes."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

import relval
from relval.errors import SetupError
from relval.simulation import stocks

MODEL = '''
import os, pathlib, time
import numpy as np

class Gated:
    """Logs each fit. From the fourth fold on it waits for a file, so a test can step in."""

    def fit(self, past, seed):
        home = pathlib.Path({home!r})
        while past.times[-1] > np.datetime64("2016-08-01") and not (home / "go").exists():
            (home / f"waiting-{{os.getpid()}}").touch()
            time.sleep(0.05)
        with open(home / "fits", "a") as log:
            print(past.times[-1], file=log)
        self.shares = np.random.default_rng(seed).normal(size=len(past.assets)) * 100

    def step(self, state, now):
        return self.shares, None

    def to_arrays(self):
        return {{"shares": self.shares}}

    def from_arrays(self, arrays):
        self.shares = arrays["shares"]
        return self
'''
RUN = ["pairs", "run", "prices.csv", "--window", "200", "--models", "zscore,gated.py:Gated"]


def until(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def kept(count=3):
    return len(list(Path("run.partial/folds").glob("*.json"))) >= count


@pytest.fixture
def start(cli, tmp_path):
    """Start relval in a process of its own, beside the prices and the model."""
    stocks.prices(days=700, assets=8).write_csv("prices.csv")
    Path("gated.py").write_text(MODEL.format(home=str(tmp_path)))
    started = []

    def launch(*more, first="pass"):
        main = f"import resource, signal, relval.cli; {first}; relval.cli.main()"
        command = [sys.executable, "-c", main, *RUN, "--out", "run", *more]
        started.append(
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
        )
        return started[-1]

    yield launch
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def check_finished(cli):
    """No fold was fitted twice, and the result is that of a run that nothing disturbed."""
    fits = Path("fits").read_text().split()
    assert len(fits) == len(set(fits)) > 5 and not Path("run.partial").exists()
    assert cli(*RUN, "--out", "elsewhere/calm", "--jobs", 1).status == 0
    for name in ("positions.parquet", "returns.parquet"):
        assert pl.read_parquet(f"run/{name}").equals(pl.read_parquet(f"elsewhere/calm/{name}"))


@pytest.mark.parametrize(("blow", "jobs"), [(signal.SIGINT, "2"), (signal.SIGKILL, "1")])
def test_an_interrupted_run_resumes(cli, start, blow, jobs):
    process = start(
        "--jobs", jobs, first="signal.signal(signal.SIGINT, signal.default_int_handler)"
    )
    until(lambda: kept() and len(list(Path().glob("waiting-*"))) == int(jobs))
    assert "Another run is writing" in cli(*RUN, "--out", "run", "--overwrite").err
    os.killpg(process.pid, blow)
    said = process.communicate()[1]
    assert "Traceback" not in said and ("--resume" in said) == (blow == signal.SIGINT)
    assert not Path("run").exists()
    Path("go").touch()
    assert "--resume" in cli(*RUN, "--out", "run").err
    assert (
        "changed since it began: entry" in cli(*RUN, "--out", "run", "--resume", "--entry", 1).err
    )
    pl.read_csv("prices.csv").head(690).write_csv("other.csv")
    other = [word.replace("prices.csv", "other.csv") for word in RUN]
    assert "changed since it began: the data" in cli(*other, "--out", "run", "--resume").err
    assert cli(*RUN, "--out", "run", "--resume", "--jobs", 1).status == 0
    check_finished(cli)


def test_a_killed_worker_process_is_reported_and_the_run_resumes(cli, start):
    process = start("--jobs", "2")
    until(kept)
    os.kill(int(until(lambda: list(Path().glob("waiting-*")))[0].name[8:]), signal.SIGKILL)
    assert "--resume" in process.communicate()[1] and process.returncode == 2
    Path("go").touch()
    assert cli(*RUN, "--out", "run", "--resume", "--jobs", 1).status == 0
    check_finished(cli)


def test_a_full_disk_leaves_no_half_result(cli, start):
    """A limit on file size makes the report's write fail as a full disk would."""
    Path("go").touch()
    process = start(
        "--jobs", "1", first="resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))"
    )
    assert "free space" in process.communicate()[1] and not Path("run").exists()
    assert cli(*RUN, "--out", "run", "--resume", "--jobs", 1).status == 0
    check_finished(cli)


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback, in a folder that holds none of the test's files."""
    home = tmp_path_factory.mktemp("cluster")
    dask = [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with (home / "log").open("w") as log:
        processes = [
            subprocess.Popen([*dask, "scheduler", "--port", "0", *local], cwd=home, stderr=log)
        ]
        try:
            address = until(
                lambda: re.search(r"Scheduler at: +(tcp\S+)\n", (home / "log").read_text())
            )[1]
            worker = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]
            processes += [subprocess.Popen(worker, cwd=home, stderr=log) for _ in range(2)]
            until(lambda: (home / "log").read_text().count("Registered to") == 2)
            yield address
        finally:
            for process in processes:
                process.kill()
                process.wait()


def test_a_cluster_gives_the_local_results_even_when_it_loses_a_worker(cli, start, cluster):
    import distributed

    tuned = {"window": 200, "tune": "entry=1.5,2"}
    remote, local = (relval.pairs.run("prices.csv", **tuned, cluster=at) for at in (cluster, None))
    assert remote.summary() == local.summary() and remote.forecasts.equals(local.forecasts)

    process = start("--cluster", cluster)
    waiting = until(lambda: len(found := list(Path().glob("waiting-*"))) == 2 and found)
    workers = [int(path.name[8:]) for path in waiting]
    assert process.pid not in workers
    # A fold that has not been handed over dies with its worker, and is rightly fitted again.
    until(lambda: kept(len(Path("fits").read_text().split())))
    with distributed.Client(cluster) as client:
        until(lambda: sum(map(bool, client.who_has().values())) == 1)  # the shared data alone
    os.kill(workers[0], signal.SIGKILL)
    Path("go").touch()
    assert process.wait() == 0
    check_finished(cli)


def test_a_cluster_survives_losing_the_only_worker_that_holds_the_data(cli, start, cluster):
    import distributed

    process = start("--cluster", cluster, "--refit", "never", "--start", "2016-09-01")
    [waiting] = until(lambda: list(Path().glob("waiting-*")))
    with distributed.Client(cluster) as client:
        client.amm.run_once()  # drops any copy on the idle worker
    os.kill(int(waiting.name[8:]), signal.SIGKILL)
    Path("go").touch()
    assert process.wait() == 0 and len(Path("fits").read_text().split()) == 1


def test_a_worker_with_another_version_is_refused(cluster, monkeypatch):
    from relval.walkforward import parallel

    monkeypatch.setattr(parallel, "_version", lambda: "0.0.1")
    with pytest.raises(SetupError, match=r"The worker at .* has relval .*, and this is 0\.0\.1"):
        relval.pairs.run(stocks.prices(assets=4), cluster=cluster)


def test_jax_does_not_claim_a_gpu_for_itself():
    code = "import os, relval.training; print(os.environ[{!r}])"
    name = "XLA_PYTHON_CLIENT_PREALLOCATE"
    clean = {key: value for key, value in os.environ.items() if key != name}
    said = subprocess.check_output([sys.executable, "-c", code.format(name)], env=clean, text=True)
    assert said.strip() == "false"


def test_an_address_where_nothing_answers():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(SetupError, match="No Dask scheduler answers"):
            relval.pairs.run(
                stocks.prices(assets=4), cluster=f"tcp://127.0.0.1:{closed.getsockname()[1]}"
            )
