"""The few features that need loops.

Each value is a sum in a fixed order over its own inputs alone. So it is the same to the last bit
whether it is computed for one tick or a whole day, and whichever other stocks are blank.
"""

import numpy as np

from relval.kernels import kernel


@kernel
def store_float32(values: np.ndarray, cells: np.ndarray, out: np.ndarray) -> None:
    """Store ``values[cells]`` as float32, with a blank for whatever is infinite there."""
    if len(cells) == len(values):
        for i in range(len(values)):
            value = np.float32(values[i])
            out[i] = value if abs(value) < np.inf else np.nan
    else:
        for i in range(len(cells)):
            value = np.float32(values[cells[i]])
            out[i] = value if abs(value) < np.inf else np.nan


@kernel
def contrast(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(a - b) / (a + b), in one pass."""
    return (a - b) / (a + b)


@kernel
def triplet(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """(max - mid) / (mid - min). The middle is picked, not subtracted, so a tie is exactly one."""
    ticks, stocks = a.shape
    ratio = np.empty((ticks, stocks))
    for tick in range(ticks):
        for stock in range(stocks):
            x, y, z = a[tick, stock], b[tick, stock], c[tick, stock]
            low, high = min(x, y), max(x, y)
            middle = max(low, min(high, z))
            found = (max(high, z) - middle) / (middle - min(low, z))
            ratio[tick, stock] = np.nan if np.isnan(x + y + z) else found
    return ratio


@kernel
def sorted_summary(ordered: np.ndarray) -> np.ndarray:
    """Count, sum, sum of squares, minimum, median and maximum of rows sorted with blanks last.

    The sums are of each value less 1, since prices are so near 1 that their squares would cancel.
    """
    summary = np.full((6, len(ordered)), np.nan)
    for i in range(len(ordered)):
        row, count, total, squares = ordered[i], 0, 0.0, 0.0
        while count < len(row) and row[count] == row[count]:
            total += row[count] - 1
            squares += (row[count] - 1) ** 2
            count += 1
        summary[0, i], summary[1, i], summary[2, i] = count, total, squares
        if count:
            median = (row[(count - 1) // 2] + row[count // 2]) / 2
            summary[3, i], summary[4, i], summary[5, i] = row[0], median, row[count - 1]
    return summary


@kernel
def expanding_median(values: np.ndarray) -> np.ndarray:
    """The median of each column of (days, series) so far, skipping blanks, by insertion sort."""
    days, series = values.shape
    median, ordered = np.full((days, series), np.nan), np.empty(days)
    for i in range(series):
        count = 0
        for day in range(days):
            if not np.isnan(values[day, i]):
                place = count
                while place and ordered[place - 1] > values[day, i]:
                    ordered[place] = ordered[place - 1]
                    place -= 1
                ordered[place] = values[day, i]
                count += 1
            if count:
                median[day, i] = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    return median


@kernel
def window_moments(values: np.ndarray, ticks: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and sample SD of the last `ticks` rows of (ticks, stocks); blank if one is."""
    length, stocks = values.shape
    mean, sd = np.empty((length, stocks)), np.empty((length, stocks))
    mean[: ticks - 1], sd[: ticks - 1] = np.nan, np.nan
    total, squares = np.empty(stocks), np.empty(stocks)
    each, spare = 1 / ticks, 1 / (ticks - 1)
    for tick in range(ticks - 1, length):
        total[:], squares[:] = 0.0, 0.0
        for back in range(1, ticks):
            for stock in range(stocks):
                # Measured from the newest value, so that the squares don't cancel.
                gap = values[tick - back, stock] - values[tick, stock]
                total[stock] += gap
                squares[stock] += gap * gap
        for stock in range(stocks):
            shift = total[stock] * each
            mean[tick, stock] = values[tick, stock] + shift
            sd[tick, stock] = np.sqrt((squares[stock] - shift * total[stock]) * spare)
    return mean, sd


@kernel
def running_mean(values: np.ndarray, restart: np.ndarray) -> np.ndarray:
    """Each stock's mean since the last tick marked in `restart`, skipping blanks."""
    length, stocks = values.shape
    mean, total, count = np.empty((length, stocks)), np.zeros(stocks), np.zeros(stocks)
    for tick in range(length):
        if restart[tick]:
            total[:], count[:] = 0.0, 0.0
        for stock in range(stocks):
            known = abs(values[tick, stock]) < np.inf
            total[stock] += values[tick, stock] if known else 0.0
            count[stock] += 1.0 if known else 0.0
            mean[tick, stock] = total[stock] / count[stock]
    return mean


@kernel
def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each tick's mean as (ticks, 1), with weights renormalised over the stocks with a value."""
    mean = np.empty((len(values), 1))
    for tick in range(len(values)):
        total, weight = 0.0, 0.0
        for stock in range(len(weights)):
            if abs(values[tick, stock]) < np.inf and weights[stock] > 0:
                total += weights[stock] * values[tick, stock]
                weight += weights[stock]
        mean[tick, 0] = total / weight
    return mean


@kernel
def accumulate(
    values: np.ndarray, places: np.ndarray, total: np.ndarray, count: np.ndarray
) -> None:
    """Add the finite ``values[:, places]`` to `total`, and count them. A place of -1 has none."""
    for tick in range(len(total)):
        for stock in range(len(places)):
            value = values[tick, places[stock]]
            known = (places[stock] >= 0) & (abs(value) < np.inf)
            total[tick, stock] += value if known else 0.0
            count[tick, stock] += 1.0 if known else 0.0


def most_correlated(moves: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each column, as (count, columns): the others most like it, and their correlations.

    The moves are taken to have a mean of zero, and a blank to be no move.
    """
    moves = np.where(np.isnan(moves), 0, moves)
    gram = moves.T @ moves
    scale = 1 / np.sqrt(np.maximum(gram.diagonal(), 1e-300))
    return _largest(gram * scale * scale[:, None], count)


@kernel
def _largest(correlations: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's largest positive entries off the diagonal, by insertion. The rest weigh 0."""
    size = len(correlations)
    places, values = np.zeros((count, size), np.int64), np.zeros((count, size))
    for own in range(size):
        for other in range(size):
            value, rank = correlations[own, other], count - 1
            if other != own and value > values[rank, own]:
                while rank and values[rank - 1, own] < value:
                    places[rank, own] = places[rank - 1, own]
                    values[rank, own] = values[rank - 1, own]
                    rank -= 1
                places[rank, own], values[rank, own] = other, value
    return places, values


@kernel
def peer_mean(values: np.ndarray, places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of each stock's (peers, stocks) `places`, over those that have a value."""
    ticks, stocks = values.shape
    mean, by_stock = np.empty((ticks, stocks)), values.T.copy()
    total, weight = np.empty(ticks), np.empty(ticks)
    for stock in range(stocks):
        total[:], weight[:] = 0.0, 0.0
        for peer in range(len(places)):
            theirs, share = by_stock[places[peer, stock]], weights[peer, stock]
            for tick in range(ticks):
                known = abs(theirs[tick]) < np.inf
                total[tick] += share * theirs[tick] if known else 0.0
                weight[tick] += share if known else 0.0
        for tick in range(ticks):
            mean[tick, stock] = total[tick] / weight[tick]
    return mean


def ranks(values: np.ndarray) -> np.ndarray:
    """Each stock's place at its tick: the share of finite values below its own, ties as a half."""
    values = np.where(np.isfinite(values), values, np.inf)  # a NaN would slow numpy's sort
    return _places(values, values.argsort(axis=1))


@kernel
def _places(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    place = np.full(values.shape, np.nan)
    for tick in range(len(values)):
        row, ranked = values[tick], order[tick]
        known, first = len(row), 0
        while known and row[ranked[known - 1]] == np.inf:
            known -= 1
        for stop in range(1, known + 1):
            if stop == known or row[ranked[stop]] != row[ranked[first]]:
                for tied in range(first, stop):
                    place[tick, ranked[tied]] = (first + stop) / (2 * known)
                first = stop
    return place


@kernel
def sample_moments(values: np.ndarray) -> np.ndarray:
    """Mean, SD, skew and excess kurtosis down (columns, cells), in sample form, skipping blanks.

    They need 1, 2, 3 and 4 values. Skew and kurtosis are blank where the values are all equal.
    """
    columns, cells = values.shape
    n, pivot, shift = np.zeros(cells), np.zeros(cells), np.zeros(cells)
    for column in range(columns):
        for i in range(cells):
            x = values[column, i]
            pivot[i] = x if (n[i] == 0) & (x == x) else pivot[i]
            shift[i] += x - pivot[i] if x == x else 0.0
            n[i] += 1.0 if x == x else 0.0
    for i in range(cells):
        shift[i] /= n[i]
    m2, m3, m4 = np.zeros(cells), np.zeros(cells), np.zeros(cells)
    for column in range(columns):
        for i in range(cells):
            x = values[column, i]
            gap = x - pivot[i] - shift[i] if x == x else 0.0
            m2[i] += gap * gap
            m3[i] += gap * gap * gap
            m4[i] += gap * gap * gap * gap
    out = np.empty((4, cells))
    for i in range(cells):
        k, variance = n[i], m2[i] / (n[i] - 1)
        sd = np.sqrt(variance)
        skew = k * m3[i] / ((k - 1) * (k - 2) * variance * sd)
        tails = k * (k + 1) * m4[i] / ((k - 1) * variance * variance) - 3 * (k - 1) * (k - 1)
        out[0, i] = pivot[i] + shift[i]
        out[1, i] = sd if k > 1 else np.nan
        out[2, i] = skew if k > 2 else np.nan
        out[3, i] = tails / ((k - 2) * (k - 3)) if k > 3 else np.nan
    return out
