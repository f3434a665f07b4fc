"""Writing a run folder: built under a lock in ``DIR.partial``, and moved in when it is whole."""

import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from relval.data import tracking_inputs
from relval.errors import StoreError, join_names
from relval.store.manifest import MANIFEST, listed_files, replaceable_files, write_manifest
from relval.store.paths import refuse_inputs, resolved, writing
from relval.store.summary import SUMMARY, read_json

_MARKER = "relval-workspace.json"
"""Shows that a ``.partial`` folder is relval's, and holds what decides the run's result."""
_FOLD_FILE = re.compile(r"\d+\.(json|npz|partial)")


@dataclass(frozen=True)
class Workspace:
    """A locked ``DIR.partial``, on its way to becoming `target`.

    `inputs` are the files that have been read since it was claimed.
    """

    target: Path
    partial: Path
    inputs: Collection[Path]

    @property
    def folds(self) -> Path:
        """Where finished folds wait, for ``--resume``."""
        return self.partial / "folds"

    @property
    def has_folds(self) -> bool:
        """Whether any fold is finished."""
        return any(_FOLD_FILE.fullmatch(path.name) for path in self.folds.glob("*.json"))

    def begin(self, identity: Mapping[str, Any]) -> None:
        """Record what decides this run's result, or check it against the interrupted run's."""
        self._old_files()
        now = json.loads(json.dumps(identity))
        if self.has_folds:
            before = read_json(self.partial / _MARKER)
            if changed := sorted(key for key in before | now if before.get(key) != now.get(key)):
                raise StoreError(
                    f"Can't resume {self.partial}: these have changed since it began: "
                    f"{join_names(changed)}. Restore them, or use --overwrite to start again."
                )
            return
        with writing(self.partial):
            (self.partial / _MARKER).write_text(json.dumps(now), "utf-8")
            self.folds.mkdir(exist_ok=True)

    def publish(self, write: Callable[[Path], None], inputs: Collection[Path] = ()) -> None:
        """Have `write` fill a folder, and put its files in the place of any earlier run's.

        `inputs` are files that were read before the workspace was claimed.
        """
        staged = self.partial / "result"
        with writing(self.target):
            shutil.rmtree(staged, ignore_errors=True)
            staged.mkdir()
            write(staged)
            write_manifest(staged)
            for path in staged.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            if self.target.exists():
                self._replace_files(staged, self._old_files(inputs))
            else:
                staged.rename(self.target)
        self.clear()

    def clear(self) -> None:
        """Remove what relval put in the workspace, and the folder if nothing else is there."""
        shutil.rmtree(self.partial / "result", ignore_errors=True)
        with suppress(OSError):
            for path in self.folds.glob("*"):
                if _FOLD_FILE.fullmatch(path.name):
                    path.unlink()
            self.folds.rmdir()
        with suppress(OSError):
            if [path.name for path in self.partial.iterdir()] == [_MARKER]:
                (self.partial / _MARKER).unlink()
            self.partial.rmdir()

    def _old_files(self, inputs: Collection[Path] = ()) -> list[Path]:
        with writing(self.target):
            old = replaceable_files(self.target) if _is_occupied(self.target) else []
            refuse_inputs(old, {*self.inputs, *inputs})
        return old

    def _replace_files(self, staged: Path, old: list[Path]) -> None:
        """The summary goes first and comes last, so that a half-replaced folder never opens."""
        names = sorted(path.name for path in staged.iterdir())
        free = {MANIFEST, *(path.name for path in old)}
        if taken := [n for n in names if n not in free and os.path.lexists(self.target / n)]:
            raise StoreError(
                f"{self.target} holds files of yours with names that the run needs: "
                f"{join_names(taken)}. Move them, or choose another --out."
            )
        for path in old:
            path.unlink()
        for name in sorted(names, key=lambda name: (name != MANIFEST, name == SUMMARY)):
            (staged / name).replace(self.target / name)


@contextmanager
def workspace(
    target: Path, *, overwrite: bool = False, resume: bool = False
) -> Iterator[Workspace]:
    """Claim `target` for one run. After a failure, only finished folds are left behind."""
    target = resolved(target)
    with writing(target):
        _check_target(target, overwrite)
    with _locked(target), tracking_inputs() as inputs:
        work = Workspace(target, target.with_name(target.name + ".partial"), inputs)
        with writing(target):
            _check_target(target, overwrite)  # a rival may have finished before the lock was won
            _prepare(work, overwrite, resume)
        try:
            yield work
        finally:
            if not work.has_folds:
                work.clear()


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    """Hold a lock beside `target`. Without ``flock``, filelock falls back to a marker file."""
    path = target.with_name(f".{target.name}.relval-lock")
    lock = filelock.FileLock(path, blocking=False)
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise StoreError(f"Another run is writing to {target}. Choose another --out.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows can't unlink it while it is held
            path.unlink()
        lock.release()


def _is_occupied(target: Path) -> bool:
    return os.path.lexists(target) and not (target.is_dir() and not any(target.iterdir()))


def _check_target(target: Path, overwrite: bool) -> None:
    if not _is_occupied(target):
        return
    try:
        own = listed_files(target)
    except StoreError:
        raise StoreError(
            f"{target} exists and is not a run folder. Choose another --out."
        ) from None
    if None in own.values() and os.path.lexists(target / MANIFEST):
        raise StoreError(f"{target / MANIFEST} is in the way. Move it, or choose another --out.")
    if not overwrite:
        raise StoreError(
            f"{target} holds a finished run. Choose another --out, or add --overwrite."
        )
    replaceable_files(target)


def _prepare(work: Workspace, overwrite: bool, resume: bool) -> None:
    marker = work.partial / _MARKER
    if work.partial.is_symlink() or (_is_occupied(work.partial) and not marker.is_file()):
        raise StoreError(f"{work.partial} is in the way. Move it, or choose another --out.")
    if work.has_folds and not (resume or overwrite):
        raise StoreError(
            f"{work.partial} holds an interrupted run. "
            "Add --resume to finish it, or --overwrite to start again."
        )
    if not resume:
        work.clear()
    work.partial.mkdir(exist_ok=True)
    marker.touch()
