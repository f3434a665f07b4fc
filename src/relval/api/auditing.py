"""``relval audit``: the leak finder, on a function in a file or on a finished run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from relval.api.run_folders import load
from relval.data import Source, read_table
from relval.engine import audit_run, load_object, user_code_errors
from relval.engine.user_code import as_pandas, takes_polars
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
    if frame == "pandas" or not (frame or takes_polars(str(subject))):
        table = as_pandas(table)

    def blamed(rows: Any) -> Any:
        with user_code_errors(name):
            return function(rows)

    return find_leaks(blamed, table, time=time, cuts=cuts)
