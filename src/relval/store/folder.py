"""The run folder: built under a lock in ``DIR.partial``, and renamed when it is whole."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from relval.errors import StoreError, listed

FORMAT = 1
SUMMARY = "summary.json"
_IDENTITY = "identity.json"


@dataclass(frozen=True)
class Workspace:
    """A locked ``DIR.partial``, on its way to becoming `target`."""

    target: Path
    partial: Path

    @property
    def folds(self) -> Path:
        """Where finished folds wait, for ``--resume``."""
        return self.partial / "folds"

    def begin(self, identity: Mapping[str, Any]) -> None:
        """Record what decides this run's result, or check it against the interrupted run's."""
        path = self.partial / _IDENTITY
        now = json.loads(json.dumps(identity))
        if any(self.folds.glob("*.json")):
            before = _read_json(path)
            if changed := sorted(key for key in before | now if before.get(key) != now.get(key)):
                raise StoreError(
                    f"Can't resume {self.partial}: these have changed since it began: "
                    f"{listed(changed)}. Restore them, or use --overwrite to start again."
                )
            return
        with _writing(self.partial):
            path.write_text(json.dumps(now), "utf-8")
            self.folds.mkdir(exist_ok=True)

    def publish(self, write: Callable[[Path], None]) -> None:
        """Have `write` fill a folder, and move that into place."""
        staged, replaced = self.partial / "result", self.partial / "replaced"
        with _writing(self.target):
            for leftover in (staged, replaced):
                shutil.rmtree(leftover, ignore_errors=True)
            staged.mkdir()
            write(staged)
            for path in staged.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            if self.target.exists():
                self.target.rename(replaced)
            staged.rename(self.target)
        shutil.rmtree(self.partial, ignore_errors=True)


@contextmanager
def workspace(
    target: Path, *, overwrite: bool = False, resume: bool = False
) -> Iterator[Workspace]:
    """Claim `target` for one run. After a failure, only finished folds are left behind."""
    target = target.resolve()
    work = Workspace(target, target.with_name(target.name + ".partial"))
    lock = filelock.FileLock(
        target.with_name(f".{target.name}.lock"), blocking=False, on_acquired=_check_linked
    )
    with _writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise StoreError(f"Another run is writing to {target}. Choose another --out.") from None
    try:
        _check_target(target, overwrite)
        _prepare(work, overwrite, resume)
        try:
            yield work
        finally:
            if not any(work.folds.glob("*.json")):
                shutil.rmtree(work.partial, ignore_errors=True)
    finally:
        with suppress(OSError):  # Windows can't unlink it while it is held
            Path(lock.lock_file).unlink()
        lock.release()


def read_summary(folder: Path) -> dict[str, Any]:
    """Read a finished run's summary, refusing what this version can't open."""
    path = folder / SUMMARY
    if not path.is_file():
        raise StoreError(f"{folder} is not a finished run: it has no {SUMMARY}.")
    summary = _read_json(path)
    version = summary.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise StoreError(
            f"{folder} has format {version}, and this relval reads up to {FORMAT}. Upgrade relval."
        )
    kinds = {"format": int, "study": str, "command": str, "headline": str, "verdict": str}
    kinds |= dict.fromkeys(("settings", "data", "models"), dict)
    if broken := [key for key, kind in kinds.items() if not isinstance(summary.get(key), kind)]:
        raise StoreError(f"{path} is damaged: it lacks {listed(broken)}. Repeat the run.")
    return summary


def finished_runs(parent: Path) -> dict[Path, dict[str, Any] | StoreError]:
    """The summary of each run directly inside `parent`, or why it can't be read."""
    runs: dict[Path, dict[str, Any] | StoreError] = {}
    for path in sorted(parent.glob(f"*/{SUMMARY}")):
        try:
            runs[path.parent] = read_summary(path.parent)
        except StoreError as error:
            runs[path.parent] = error
    return runs


def _check_linked(descriptor: int) -> None:
    """A holder unlinks the lock as it leaves, so one that was opened before that locks nothing."""
    if not os.fstat(descriptor).st_nlink:
        raise filelock.Timeout("")


def _check_target(target: Path, overwrite: bool) -> None:
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not ((target / SUMMARY).is_file() and (target / "report.html").is_file()):
        raise StoreError(f"{target} exists and is not a run folder. Choose another --out.")
    if not overwrite:
        raise StoreError(
            f"{target} holds a finished run. Choose another --out, or add --overwrite."
        )


def _prepare(work: Workspace, overwrite: bool, resume: bool) -> None:
    ours = {"folds", "result", "replaced", _IDENTITY}
    if work.partial.is_file() or any(path.name not in ours for path in work.partial.glob("*")):
        raise StoreError(f"{work.partial} is in the way. Move it, or choose another --out.")
    if any(work.folds.glob("*.json")) and not (resume or overwrite):
        raise StoreError(
            f"{work.partial} holds an interrupted run. "
            "Add --resume to finish it, or --overwrite to start again."
        )
    with _writing(work.partial):
        if not resume:
            shutil.rmtree(work.partial, ignore_errors=True)
        work.partial.mkdir(exist_ok=True)


@contextmanager
def _writing(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Can't write {place}: {error.strerror or error}. Check the folder and the free space."
        ) from error


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text("utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise StoreError(f"{path} is damaged ({error}). Repeat the run.") from error
