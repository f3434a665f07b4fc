"""Independent tasks on threads, processes or a Dask cluster, through one call.

Only the outermost level of work is parallel, and BLAS always has one thread. So cores are never
oversubscribed, and sums are added in the same order for any number of workers.
"""

import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import metadata
from typing import Any, Literal

import cloudpickle
import joblib
import threadpoolctl

from relval import progress
from relval.errors import SetupError
from relval.settings import WorkerSettings

Backend = Literal["threads", "processes"]
"""Threads start at once and suit work in kernels and BLAS; processes suit work in Python."""

_ROUTINE = ".* tasks? .* (cancelled|not used)|A worker stopped"  # loky renews one that has grown
_CONNECT_SECONDS = 5
_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def threads() -> int:
    """How many threads the calling task may use: all the run's cores if it runs alone, else 1."""
    return _threads.get() or joblib.cpu_count()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread within the block."""
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        yield


def completed[S, T, R](
    task: Callable[[S, T], R],
    shared: S,
    items: Sequence[T],
    workers: WorkerSettings,
    backend: Backend = "threads",
) -> Iterator[tuple[int, R]]:
    """Yield ``(index, task(shared, items[index]))`` in the order of completion.

    `shared` goes to each worker once: threads see it, processes map its large arrays from one
    file, and a cluster copies it between its workers.
    """
    nested = _threads.get()
    jobs = min(workers.jobs or joblib.cpu_count(), nested or joblib.cpu_count())
    if workers.cluster and not nested:
        yield from _on_cluster(task, shared, items, workers.cluster)
    elif jobs == 1 or len(items) <= 1:
        with single_threaded_blas():
            for index, item in enumerate(items):
                yield _perform(task, shared, index, item, jobs)
    else:
        spread = _on_processes if backend == "processes" else _on_threads
        with single_threaded_blas():
            yield from spread(task, shared, items, jobs)


def parallel_map[S, T, R](
    task: Callable[[S, T], R],
    shared: S,
    items: Sequence[T],
    workers: WorkerSettings,
    *,
    description: str,
    backend: Backend = "threads",
) -> list[R]:
    """Return ``[task(shared, item) for item in items]``, computed in parallel with progress."""
    done = completed(task, shared, items, workers, backend)
    results = dict(progress.track(done, description, len(items)))
    return [results[index] for index in range(len(items))]


def _perform[S, T, R](
    task: Callable[[S, T], R], shared: S, index: int, item: T, cores: int
) -> tuple[int, R]:
    token = _threads.set(cores)
    try:
        with progress.reporting(None):
            return index, task(shared, item)
    finally:
        _threads.reset(token)


def _on_threads[S, T, R](
    task: Callable[[S, T], R], shared: S, items: Sequence[T], jobs: int
) -> Iterator[tuple[int, R]]:
    """After a failure the running tasks are waited for: leaving one inside jax aborts Python."""
    pool = futures.ThreadPoolExecutor(jobs)
    try:
        calls = (pool.submit(_perform, task, shared, i, item, 1) for i, item in enumerate(items))
        for future in futures.as_completed(calls):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _on_processes[S, T, R](
    task: Callable[[S, T], R], shared: S, items: Sequence[T], jobs: int
) -> Iterator[tuple[int, R]]:
    """Ctrl-C is for the parent alone, which then stops its workers."""
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    with joblib.parallel_config("loky", inner_max_num_threads=1, **deaf):
        pool = joblib.Parallel(jobs, return_as="generator_unordered")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _ROUTINE, UserWarning)
        try:
            yield from pool(
                joblib.delayed(_perform)(task, shared, *item, 1) for item in enumerate(items)
            )
        except joblib.externals.loky.process_executor.TerminatedWorkerError as error:
            raise SetupError(
                "A worker process was killed, perhaps for lack of memory. "
                "Try fewer --jobs, with --resume."
            ) from error


def _perform_remotely(parcel: Any, version: str, index: int, item: Any) -> tuple[int, Any]:
    _check_version(version, _version(), "that joined during the run")
    threadpoolctl.threadpool_limits(1)  # for good: a worker's other tasks overlap this one
    return _perform(parcel.task, parcel.shared, index, item, 1)


def _version() -> str:
    return metadata.version("relval")


def _check_version(own: str, theirs: object, worker: str) -> None:
    if theirs != own:
        has = f"relval {theirs}" if isinstance(theirs, str) else "no relval"
        raise SetupError(f"The worker {worker} has {has}, and this is {own}. Install the same.")


class _SharedData:
    """A task and its shared data. It carries a user's classes by value between workers."""

    def __init__(self, packed: bytes) -> None:
        self.__setstate__(packed)

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps((self.task, self.shared))

    def __setstate__(self, state: bytes) -> None:
        self.task, self.shared = cloudpickle.loads(state)


def _on_cluster[S, T, R](
    task: Callable[[S, T], R], shared: S, items: Sequence[T], address: str
) -> Iterator[tuple[int, R]]:
    try:
        import distributed
    except ImportError:
        raise SetupError("--cluster needs Dask. Install relval with its cluster extra.") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise SetupError(
                f"The scheduler at {address} has no workers. Start one with `dask worker`."
            ) from None
        try:
            own = _version()
            for worker, theirs in client.run(metadata.version, "relval", on_error="return").items():
                _check_version(own, theirs, f"at {worker}")
            # Scattered data dies with the last worker that holds it. A task's can be made again.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph", UserWarning)
                parcel = client.submit(_SharedData, cloudpickle.dumps((task, shared)), pure=False)
            pending = distributed.as_completed(loop=client.loop)
            for index, item in enumerate(items):  # earlier folds first, since steps wait for them
                arguments = parcel, own, index, item
                pending.add(
                    client.submit(_perform_remotely, *arguments, pure=False, priority=-index)
                )
            for future in pending:
                result = future.result()
                future.release()  # or Dask would compute it again if its worker died
                yield result
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise SetupError(
                f"The cluster at {address} lost its workers or its scheduler. "
                "Restore it, and add --resume."
            ) from error
