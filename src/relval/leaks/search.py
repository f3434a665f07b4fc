"""Finding outputs that depend on the future, by cutting it off and by altering it."""

import itertools
import time as clock
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from relval.errors import DataError, SettingsError
from relval.leaks.differences import (
    STEP,
    KeyedOutput,
    compared,
    furthest,
    gaps,
    leaks_between,
    matched,
)
from relval.leaks.findings import OUTPUT, ROWS, Leak, LeakReport
from relval.leaks.function_under_test import UNMATCHED, FunctionUnderTest
from relval.leaks.snapshot import snapshot

_SPREAD = 8  # times at which the future is altered as well as cut
_TEETH = 24
BLIND_SPOTS = (
    "This can't see a leak that is already in the table (restated figures, surviving stocks, a "
    "time stamped too early), one in constants chosen with hindsight, or data that the code reads "
    "itself."
)


def find_leaks(
    function: Callable[[Any], Any],
    table: Any,
    *,
    time: str,
    cuts: int | None = None,
    seconds: float = 10.0,
    seed: int = 0,
) -> LeakReport:
    """Name the outputs of `function` that change when only later rows of `table` do.

    The future is altered and cut at eight times across the table, each time for a fresh copy of
    the function, so that nothing cached hides a leak. It is then cut at every other
    time, the most suspect first, until `cuts` have been made or `seconds` have passed.

    Parameters
    ----------
    function : turns the table into a frame, a series or an array. If it drops or reorders rows, it
        must keep the time column or the pandas index.
    table : a pandas or polars frame, which may have many rows for each time. It isn't changed.
    time : the column, or level of the pandas index, that says when each row became known.
    cuts : at how many times to cut the future. By default, as many as `seconds` allow.
    seconds : how long to go on cutting.
    seed : of the alterations.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"day": range(30), "x": [float(i * i % 7) for i in range(30)]})
    >>> def features(frame):
    ...     return frame.with_columns(lag=pl.col("x").shift(1), lead=pl.col("x").shift(-2))
    >>> found = find_leaks(features, table, time="day")
    >>> found.columns, found.leaks[0].reach
    (['lead'], 2)
    """
    if cuts is not None and cuts < 1:
        raise SettingsError(f"--cuts must be at least 1, not {cuts}.")
    subject = FunctionUnderTest(function, table, time)
    fresh: Callable[[], Any] | None = None
    untested = {}
    try:
        fresh = snapshot(function)
        fresh()
    except Exception as error:
        fresh = None
        untested["what it keeps between calls"] = f"the function can't be copied ({error})"
    began, base, last = clock.monotonic(), subject.call(), len(subject.times) - 1
    each = clock.monotonic() - began
    repeats = [leaks_between(base, subject.call(), last, subject.times) for _ in range(2)]
    random = [leak.column for leak in furthest(itertools.chain(*repeats))]
    if ROWS in random:
        return LeakReport(random=random, notes=[BLIND_SPOTS])
    if base.frame.is_empty():
        return LeakReport(untested={OUTPUT: "it is empty"}, notes=[BLIND_SPOTS])

    spread = np.unique(
        np.linspace(0.15 * last, last - 1, min(_SPREAD, cuts or _SPREAD)).round().astype(int)
    )
    search = _Search(subject, base, random)
    for step in spread[::-1].tolist():
        search.probe(step, altered=subject.steps > step, seed=seed, function=fresh and fresh())
        search.probe(step, kept=subject.steps <= step, function=fresh and fresh())
    if subject.by_position and search.reorders(int(spread[len(spread) // 2])):
        raise DataError(UNMATCHED)
    suspects = _suspects(search, seed, comb=cuts is None and last * each > seconds / 2)
    began = clock.monotonic()
    while not search.finished and (
        len(search.tried) < cuts if cuts else clock.monotonic() < began + seconds
    ):
        if (step := next(suspects, None)) is None:
            break
        if step not in search.tried:
            search.probe(step, kept=subject.steps <= step)
    untested |= search.untested()
    notes = [*search.coverage(), BLIND_SPOTS]
    return LeakReport(leaks=search.leaks, random=random, untested=untested, notes=notes)


class _Search:
    """The probes so far, and what they showed."""

    def __init__(self, subject: FunctionUnderTest, base: KeyedOutput, random: list[str]) -> None:
        self.subject, self.base, self.random = subject, base, random
        self.leaks: list[Leak] = []
        self.tried: set[int] = set()
        self.failures: list[Exception] = []
        self.cut: set[int] = set()
        self.compared: set[str] = set()

    @property
    def finished(self) -> bool:
        """Whether every output is already known to leak, or to be random."""
        known = {*self.random, *(leak.column for leak in self.leaks)}
        return bool(known) and known >= set(self.base.values)

    def call(self, **change: Any) -> KeyedOutput | None:
        """The output on changed input, or None where the function can't take it."""
        try:
            output = self.subject.call(**change)
        except Exception as error:  # too few rows for a window, say
            self.failures.append(error)
            return None
        return output

    def probe(self, step: int, **change: Any) -> None:
        """Compare the outputs up to `step`."""
        self.tried.add(step)
        if (output := self.call(**change)) is not None:
            if "kept" in change:
                self.cut.add(step)
                if not self.compared >= {ROWS, *self.base.values}:
                    self.compared |= compared(self.base, output, step)
            found = leaks_between(self.base, output, step, self.subject.times)
            self.leaks = furthest(
                [*self.leaks, *(leak for leak in found if leak.column not in self.random)]
            )

    def reorders(self, step: int) -> bool:
        """Whether a column with many values seems to leak only because the same values moved."""
        output = self.call(kept=self.subject.steps <= step) if self.leaks else None
        for name in (
            [leak.column for leak in self.leaks if leak.column in self.base.values]
            if output
            else []
        ):
            assert output is not None
            values, before = output.frame[name], self.base.frame.filter(pl.col(STEP) <= step)[name]
            varied = values.n_unique() > len(values) / 2
            if (
                varied
                and values.is_in(self.base.frame[name].implode()).all()
                and (gaps(before, values) > 0).mean() > 0.25
            ):
                return True
        return False

    def untested(self) -> dict[str, str]:
        """Why each output that isn't known to leak or to be random was never compared."""
        if not self.cut:
            return {OUTPUT: f"the function fails on every cut, as with {self.failures[0]!r}"}
        if ROWS not in self.compared:
            return {} if self.leaks else {OUTPUT: "none of its rows lies before a cut"}
        blank_input = {column.name for column in self.subject.plain if not column.count()}
        known = {*self.compared, *self.random, *blank_input, *(leak.column for leak in self.leaks)}
        return {
            name: "it is blank before every cut" for name in self.base.values if name not in known
        }

    def coverage(self) -> list[str]:
        """What was and wasn't tried."""
        possible = len(self.subject.times) - 1
        notes = [f"The future was cut after {len(self.cut):,} of {possible:,} times."]
        if len(self.tried) < possible and not self.finished:
            notes[0] += f" A rare leak could hide between them; --cuts {possible} tries them all."
        if self.failures:
            notes.append(
                f"The function failed on {len(self.failures):,} changed tables, "
                f"as with {self.failures[0]!r}."
            )
        return notes


def _suspects(search: _Search, seed: int, *, comb: bool) -> Iterator[int]:
    """Every step, the most suspect first: those that a comb points to, then those with blanks."""
    subject = search.subject
    if comb:
        yield from _combed(search, seed)
    blanks = subject.plain.select(
        pl.sum_horizontal(pl.all().is_null(), pl.selectors.float().is_nan())
    ).to_series()
    counts = np.bincount(subject.steps, blanks.to_numpy())
    steps = np.random.default_rng(seed).permutation(len(counts) - 1)
    ending = counts[steps] > counts[steps + 1]  # a gap ends here, where a backward fill would show
    for pair in itertools.zip_longest(steps[ending].tolist(), steps[~ending].tolist()):
        yield from (step for step in pair if step is not None)


def _combed(search: _Search, seed: int) -> list[int]:
    """Steps that may look one ahead, for tables too long to cut at every time.

    Each pass alters every 24th time at once. The effect of the past fades between the teeth, so an
    output that moves more just before a tooth than one step earlier is suspect. Only a real cut
    convicts it.
    """
    subject, count = search.subject, len(search.subject.times)
    rises = np.zeros(count)
    for phase in range(_TEETH):
        output = search.call(altered=subject.steps % _TEETH == phase, seed=seed)
        if output is None:
            continue
        left, right, _ = matched(search.base, output, count - 1)
        before = (
            np.arange(phase + _TEETH - 1, count - 1, _TEETH)
            if phase < 2
            else np.arange(phase - 1, count - 1, _TEETH)
        )
        for name in set(search.base.values) & set(output.values) - {
            *search.random,
            *(leak.column for leak in search.leaks),
        }:
            moved = np.bincount(left[STEP].clip(0).to_numpy(), gaps(left[name], right[name]), count)
            rises[before] = np.maximum(rises[before], moved[before] / (moved[before - 1] + 1e-9))
    order = np.argsort(-rises)[:20]
    return order[rises[order] > 1].tolist()
