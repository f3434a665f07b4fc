"""The market's rules as a slow account in cash, which shares no code with the kernel."""

import math
import statistics
from collections import defaultdict

import numpy as np


def liquidity(prices, bar, asset):
    """The SD of returns and the median value traded, over the 60 bars up to `bar`."""
    closes, rows = prices.closes[:, asset], range(max(bar - 59, 0), bar + 1)
    moves = [closes[t] / closes[t - 1] - 1 for t in rows if t]
    moves = [move for move in moves if not math.isnan(move)]
    values = [np.nan_to_num(prices.volume[t, asset] * prices.unadjusted[t, asset]) for t in rows]
    return statistics.stdev(moves) if len(moves) > 1 else 0.0, statistics.median(values)


def settle(prices, orders, terms, capital, limit, multiplier):
    """Return equity and each kind of cost, by bar. `orders[bar]` is {(book, asset): shares}."""
    assets = range(len(prices.assets))
    cash, held, last, idle = (
        capital,
        defaultdict(float),
        [math.nan for _ in assets],
        [0 for _ in assets],
    )
    marks, rows = list(last), []
    for bar, closes in enumerate(prices.closes):
        paid = dict.fromkeys(("fees", "spread", "impact", "borrow", "financing"), 0.0)
        idle = [idle[i] + 1 if math.isnan(closes[i]) else 0 for i in assets]
        stated = ~np.isnan(prices.delisting[bar])
        ends = [stated[i] or (idle[i] > 0 and not prices.members[bar, i]) for i in assets]
        asleep = [idle[i] > 20 and not ends[i] for i in assets]
        net = [sum(n for (_, each), n in held.items() if each == i) for i in assets]
        worth = [net[i] * marks[i] * multiplier[i] if net[i] else 0.0 for i in assets]
        if bar:
            years = (prices.times[bar] - prices.times[bar - 1]).astype(int) / 365
            paid["borrow"] = sum(
                max(-worth[i], 0) * prices.borrow_rates[bar, i] * years
                for i in assets
                if not asleep[i]
            )
            debt = -cash - sum(worth[i] for i in assets if asleep[i])
            paid["financing"] = max(debt, 0) * terms.financing_rate * years
        fills = prices.opens[bar] if terms.at_open else closes

        changes = {leg: wanted - held[leg] for leg, wanted in orders.get(bar - 1, {}).items()}
        changes = {
            leg: n
            for leg, n in changes.items()
            if n and not (ends[leg[1]] and orders[bar - 1][leg] == 0)
        }
        barred = set()
        for (book, i), n in changes.items():
            locked = limit and math.isclose((fills[i] / last[i] - 1) * np.sign(n), limit)
            grows = not prices.members[bar, i] and (held[book, i] + n) * n > 0
            if math.isnan(fills[i]) or ends[i] or locked or grows:
                barred.add(book)
        changes = {leg: n for leg, n in changes.items() if leg[0] not in barred}
        share = defaultdict(lambda: 1.0)
        for (book, i), n in changes.items():
            side = sum(abs(m) for (_, j), m in changes.items() if j == i and m * n > 0)
            most = terms.participation * liquidity(prices, bar - 1, i)[1]
            share[book] = min(share[book], most / (side * fills[i] * multiplier[i]))
        for book, i in changes:
            if share[book] < 1:
                lot = terms.lot * prices.unadjusted[bar, i] / closes[i]
                part = changes[book, i] * share[book]
                changes[book, i] = math.trunc(part / lot) * lot if lot else part
        unopened = {book for (book, i), n in changes.items() if n == 0 and held[book, i] == 0}
        changes = {leg: n for leg, n in changes.items() if leg[0] not in unopened}

        for i in assets:
            if bought := sum(n for (_, j), n in changes.items() if j == i):
                value = abs(bought) * fills[i] * multiplier[i]
                sigma, usual = liquidity(prices, bar - 1, i)
                paid["fees"] += value * (terms.fee + (0.001 if bought < 0 else 0))  # stamp duty
                paid["spread"] += value * prices.spreads[bar, i] / 2e4
                paid["impact"] += value * terms.impact * sigma * math.sqrt(value / usual)
                cash -= bought * fills[i] * multiplier[i]
        for leg, n in changes.items():
            held[leg] = held[leg] + n if share[leg[0]] < 1 else orders[bar - 1][leg]
            held[leg] *= abs(held[leg]) > 1e-9
        last = [last[i] if idle[i] else closes[i] for i in assets]
        marks = [last[i] * (1 + prices.delisting[bar, i]) if stated[i] else last[i] for i in assets]
        for (book, i), n in held.items():
            if n and ends[i]:
                cash, held[book, i] = cash + n * marks[i] * multiplier[i], 0.0
        cash -= sum(paid.values())
        equity = cash + sum(n * marks[i] * multiplier[i] for (_, i), n in held.items() if n)
        rows.append({"equity": equity, **paid})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
