"""Checks that every write shares: relval replaces only what it wrote, and never an input."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from relval.errors import StoreError


def file_hash(path: Path) -> str:
    """Hash a file's bytes, to tell later whether it is still as relval wrote it."""
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def resolved(path: str | Path) -> Path:
    """Return the absolute path that an output would really go to."""
    try:
        return Path(path).expanduser().resolve()
    except (
        OSError,
        RuntimeError,
        ValueError,
    ) as error:  # Python 3.11 raises RuntimeError on a loop
        raise StoreError(f"Can't write {path}: {error}. Choose another --out.") from error


def refuse_inputs(outputs: Iterable[Path], inputs: Collection[Path]) -> None:
    """Refuse to replace a file that the same command has read."""
    for output in filter(Path.exists, outputs):
        if any(each.exists() and output.samefile(each) for each in inputs):
            raise StoreError(
                f"{output} is an input of this command, so it is never replaced. "
                "Choose another --out."
            )


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """Turn a failure of the file system into an error that names `place`."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Can't write {place}: {error.strerror or error}. Check the name, the folder and the "
            "free space."
        ) from error
