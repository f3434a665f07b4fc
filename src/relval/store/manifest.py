"""Which files in a run folder relval wrote. Everything else there is the user's."""

import json
from pathlib import Path

from relval.errors import StoreError, join_names
from relval.store.paths import file_hash
from relval.store.summary import SUMMARY, read_json, read_summary

MANIFEST = "manifest.json"
_KEY = "written_by_relval"
_FORMAT_1_TABLES = {
    "pairs run": "returns positions trades folds selections forecasts",
    "pairs backtest": "returns positions trades",
    "pairs forecast": "forecasts",
    "pairs replicate": "forecasts",
    "statarb run": "returns positions trades folds twins forecasts",
    "statarb replicate": "leaks twins excess stocks",
    "options run": "forecasts fits",
    "options replicate": "forecasts fits in_sample out_of_sample ratios weights tests seeds",
    "options calibrate": "quotes",
    "auction run": "forecasts daily folds weights",
    "auction replicate": "forecasts daily folds weights",
    "auction ablate": "groups duplicates",
}
"""Format 1 has no manifest, so its files are known by the names that each command gave them."""


def write_manifest(folder: Path) -> None:
    """List every file in a folder that relval has just filled, with its hash."""
    hashes = {path.name: file_hash(path) for path in sorted(folder.iterdir())}
    (folder / MANIFEST).write_text(json.dumps({_KEY: hashes}, indent=2), "utf-8")


def listed_files(folder: Path) -> dict[str, str | None]:
    """Return the names that relval wrote in a run folder, with their hashes where known."""
    if (folder / MANIFEST).is_file():
        hashes = read_json(folder / MANIFEST).get(_KEY)
        if isinstance(hashes, dict) and all(Path(name).name == name for name in hashes):
            return hashes
    summary = read_summary(folder)
    if summary["format"] != 1:
        raise StoreError(f"{folder} is damaged: it has no {MANIFEST}. Repeat the run elsewhere.")
    tables = _FORMAT_1_TABLES.get(f"{summary['study']} {summary['command']}", "").split()
    models = ["model.json", "model.npz"] if summary["command"] == "run" else []
    names = [SUMMARY, "report.html", *models, *(f"{table}.parquet" for table in tables)]
    return {name: None for name in names if (folder / name).is_file()}


def replaceable_files(folder: Path) -> list[Path]:
    """Return the run's own files, the summary first. Refuse if the user has changed any."""
    present = {folder / name: digest for name, digest in listed_files(folder).items()}
    present = {path: digest for path, digest in present.items() if path.exists()}
    changed = [
        path.name
        for path, digest in present.items()
        if path.is_symlink() or not path.is_file() or digest not in (None, file_hash(path))
    ]
    if changed:
        raise StoreError(
            f"In {folder}, these have changed since relval wrote them, so they are not replaced: "
            f"{join_names(changed)}. Move or delete them, or choose another --out."
        )
    return sorted(present, key=lambda path: path.name != SUMMARY)
