"""``relval audit``: the leak finder, on a function in a file or on a finished run."""

import ast
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

lazy import pandas

from relval.api.run_folders import load
from relval.data import Source, read_table
from relval.engine import audit_run, load_object, user_code_errors
from relval.errors import SettingsError
from relval.leaks import LeakReport, find_leaks


def audit(
    subject: str | Path,
    data: Source = None,
    *,
    time: str | None = None,
    frame: Literal["pandas", "polars"] | None = None,
    cuts: int | None = None,
    models: Sequence[Any] | Mapping[str, Any] | str = (),
    features: str | Path | None = None,
) -> LeakReport:
    """Alter and cut the future, and name what moves.

    Parameters
    ----------
    subject : ``FILE.py:FUNCTION``, or a finished run's folder.
    data : the function's table. For a run, its data, if that has moved or was a frame.
    time : the table's time column.
    frame : what the function takes. By default pandas, unless its file imports only polars.
    cuts : at how many times to cut the future.
    models, features : a run's own code, passed again as for `relval.load`.

    Examples
    --------
    >>> import relval, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = relval.demo("pairs", out=folder)
    ...     audit(f"{folder}/pairs", cuts=1).finding
    'no leak'
    """
    if Path(subject).is_dir() or ".py" not in str(subject):
        return audit_run(load(subject, models=models, features=features), data, cuts=cuts or 3)
    if data is None or time is None:
        raise SettingsError(f"Give the table and its time: audit {subject} DATA --time COLUMN.")
    name, function, _ = load_object(str(subject))
    table: Any = read_table(data, time)
    imported = _imports(Path(str(subject).rpartition(":")[0]))
    only_polars = "polars" in imported and "pandas" not in imported
    if frame == "pandas" or not (frame or only_polars):
        table = pandas.DataFrame({column.name: column.to_numpy(writable=True) for column in table})

    def blamed(rows: Any) -> Any:
        with user_code_errors(name):
            return function(rows)

    return find_leaks(blamed, table, time=time, cuts=cuts)


def _imports(path: Path) -> set[str]:
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names.add((node.module or "").partition(".")[0])
    return names
