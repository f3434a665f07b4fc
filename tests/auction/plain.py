"""Every feature again, one row at a time, with no arrays and no code from relval."""

import math
import statistics
from collections import defaultdict
from itertools import combinations

import numpy as np
from scipy import stats

NAN = math.nan
PRICES = ["reference_price", "far_price", "near_price", "ask_price", "bid_price", "wap"]
SIZES = ["matched_size", "bid_size", "ask_size", "imbalance_size"]
QUOTES = ["ask_price", "bid_price", "ask_size", "bid_size"]


def over(a, b):
    return a / b if b else NAN


def known(values):
    return [value for value in values if math.isfinite(value)]


def mean(values):
    return over(math.fsum(values), len(values))


def sd(values):
    centre = mean(values)
    return math.sqrt(over(sum((x - centre) ** 2 for x in values), max(len(values) - 1, 0)))


class Plain:
    """`features(day, second, stock)` gives a dict, with NaN for what is not defined."""

    def __init__(self, frame, weights):
        self.weights, self.rows, self.stocks = weights, {}, defaultdict(list)
        for row in frame.iter_rows(named=True):
            row = {name: NAN if value is None else value for name, value in row.items()}
            key = row["date_id"], row["seconds_in_bucket"], row["stock_id"]
            self.rows[key] = self._derived(row)
            self.stocks[key[:2]].append(key[2])

    def _derived(self, r):
        r["weighted_wap"] = self.weights.get(r["stock_id"], NAN) * r["wap"]
        r["price_spread"] = r["ask_price"] - r["bid_price"]
        r["mid_price"] = (r["ask_price"] + r["bid_price"]) / 2
        r["volume"] = r["ask_size"] + r["bid_size"]
        r["log_depth"] = math.log(r["bid_size"] * r["ask_size"] or NAN) / 2
        r["book"] = over(r["bid_size"] - r["ask_size"], r["volume"])
        r["imbalance_buy_sell_size"] = r["imbalance_buy_sell_flag"] * r["imbalance_size"]
        r["money"] = r["matched_size"] + r["imbalance_size"]
        r["imbalance_share"] = over(r["imbalance_buy_sell_size"], r["money"])
        for name in ("mid", "reference", "near"):
            r[f"{name}_gap"] = (r[f"{name}_price"] - r["wap"]) * 1e4
        return r

    def features(self, day, second, stock):
        self.day, self.second, self.stock = day, second, stock
        r = self.rows[day, second, stock]
        parts = (
            self._row,
            self._moments,
            self._lags,
            self._stock,
            self._extras,
            self._across,
            self._earlier_days,
        )
        return {name: value for part in parts for name, value in part(r)}

    def at(self, name, back=0, stock=None):
        key = self.day, self.second - 10 * back, self.stock if stock is None else stock
        return self.rows.get(key, {}).get(name, NAN)

    def change(self, name, n, back=0):
        return self.at(name, back) - self.at(name, back + n)

    def ret(self, name, n, stock=None):
        return over(self.at(name, 0, stock), self.at(name, n, stock)) - 1

    def _row(self, r):
        bid, ask, bids, asks = r["bid_price"], r["ask_price"], r["bid_size"], r["ask_size"]
        for name in ("imbalance_buy_sell_size", "volume", "mid_price", "weighted_wap"):
            yield name, r[name]
        yield "price_spread", ask - bid
        yield "imbalance_ratio", over(r["imbalance_size"], r["matched_size"])
        yield "bid_price_over_ask_price", over(bid, ask)
        yield "bid_ask_volume_diff", asks - bids
        yield "ask_x_size", ask * asks
        yield "bid_x_size", bid * bids
        yield "liquidity_imbalance", r["book"]
        yield "matched_imbalance", over(r["imbalance_size"] - r["matched_size"], r["money"])
        yield "size_imbalance", over(bids, asks)
        yield "stock_weights", self.weights.get(self.stock, NAN)
        yield "price_pressure", r["imbalance_size"] * (ask - bid)
        yield "market_urgency", (ask - bid) * r["book"]
        yield "depth_pressure", (asks - bids) * (r["far_price"] - r["near_price"])
        yield "spread_depth_ratio", over(ask - bid, bids + asks)
        yield "micro_price", over(bid * asks + ask * bids, bids + asks)
        yield "relative_spread", over(ask - bid, r["wap"])
        yield "dow", self.day % 5
        yield "seconds", self.second % 60
        yield "minute", self.second // 60
        yield "time_to_market_close", 540 - self.second
        for a, b in combinations(PRICES, 2):
            yield f"{a}_{b}_imb", over(r[a] - r[b], r[a] + r[b])
        for names in (["ask_price", "bid_price", "wap", "reference_price"], SIZES):
            for trio in combinations(names, 3):
                values = sorted(known(r[name] for name in trio))
                low, middle, high = values if len(values) == 3 else [NAN] * 3
                yield "_".join(trio) + "_imb2", over(high - middle, middle - low)

    def _moments(self, r):
        for kind, names in (("prices", PRICES), ("sizes", SIZES)):
            values = known(r[name] for name in names)
            gaps = np.array(values) - (values[0] if values else 0)
            n = len(values) * gaps.any()
            yield f"all_{kind}_mean", mean(values)
            yield f"all_{kind}_std", sd(values)
            yield f"all_{kind}_skew", stats.skew(gaps, bias=False) if n > 2 else NAN
            yield f"all_{kind}_kurt", stats.kurtosis(gaps, bias=False) if n > 3 else NAN

    def _lags(self, r):
        yield "wap_momentum", self.ret("wap", 6)
        yield "imbalance_momentum", over(self.change("imbalance_size", 1), r["matched_size"])
        yield "spread_intensity", self.change("price_spread", 1)
        move = self.change("mid_price", 5)
        yield "mid_price_movement", 1 if move > 0 else -1 if move < 0 else 0
        for n in (1, 3, 5, 10):
            for name in ("matched_size", "reference_price", "imbalance_buy_sell_size"):
                yield f"{name}_shift_{n}", self.at(name, n)
                yield f"{name}_ret_{n}", self.ret(name, n)
            for name in (*QUOTES, "weighted_wap", "price_spread"):
                yield f"{name}_diff_{n}", self.change(name, n)
        for n in (3, 5, 10):
            for kind in ("price", "size"):
                gap = self.change(f"bid_{kind}", n) - self.change(f"ask_{kind}", n)
                yield f"{kind}_change_diff_{n}", gap
            for name in QUOTES:
                window = [self.change(name, n, back) for back in range(n)]
                yield f"rolling_diff_{name}_{n}", mean(window)
                yield f"rolling_std_diff_{name}_{n}", sd(window)

    def _stock(self, r):
        def column(name, day):
            rows = (self.rows.get((day, second, self.stock)) for second in range(0, 550, 10))
            return known(row[name] for row in rows if row)

        earlier = sorted({day for day, _ in self.stocks if day < self.day})
        for kind in ("size", "price"):
            sides = [[column(f"{side}_{kind}", day) for day in earlier] for side in ("bid", "ask")]
            medians = [[statistics.median(day) for day in side if day] for side in sides]
            pooled = [[value for day in side for value in day] for side in sides]
            both, seen = pooled[0] + pooled[1], all(medians)
            yield f"global_median_{kind}", sum(map(statistics.median, medians)) if seen else NAN
            yield f"global_std_{kind}", sum(map(sd, pooled))
            yield f"global_ptp_{kind}", max(both) - min(both) if seen else NAN

    def _extras(self, r):
        tick = self.second // 10
        since = tick - max(start for start in (0, 30, 48) if start <= tick)

        def so_far(name, ticks):
            return mean(known(self.at(name, back) for back in range(ticks + 1)))

        for name in ("mid_gap", "reference_gap", "near_gap"):
            yield name, r[name]
        yield "book_lean", r["book"]
        yield "auction_lean", r["imbalance_share"]
        yield "auction_lean_change", self.change("imbalance_share", 1)
        moves = known(abs(self.change("wap", 1, back)) for back in range(tick))
        volatility, usual = math.log(mean(moves) * 1e4 + 0.5), so_far("price_spread", tick)
        yield "tick", tick
        yield "log_spread", math.log(r["price_spread"] * 1e4 + 0.5)
        yield "log_day_spread", math.log(usual * 1e4 + 0.5)
        yield "log_day_volatility", volatility
        yield "log_settled_volatility", volatility * min(tick / 20, 1)
        yield "spread_day_ratio", over(r["price_spread"], usual)
        yield "imbalance_over_depth", over(r["imbalance_buy_sell_size"], r["volume"])
        yield "reference_in_spread", over(r["reference_price"] - r["mid_price"], r["price_spread"])
        for n in (1, 3, 6, 12):
            yield f"mid_return_{n}", self.ret("mid_price", n) * 1e4
            yield f"imbalance_flow_{n}", over(self.change("imbalance_buy_sell_size", n), r["money"])
            yield f"matched_flow_{n}", over(self.change("matched_size", n), r["money"])
        for n in (1, 3):
            yield f"wap_return_{n}", self.ret("wap", n) * 1e4
            yield f"near_return_{n}", self.ret("near_price", n) * 1e4
            yield f"book_change_{n}", self.change("book", n)
        yield "phase", (tick >= 30) + (tick >= 48)
        for name in ("imbalance_share", "book", "reference_gap"):
            yield f"{name}_phase_mean", so_far(name, since)
            yield f"{name}_phase_gap", r[name] - so_far(name, since)
        yield "wap_phase_gap", (r["wap"] - so_far("wap", since)) * 1e4
        yield "matched_phase_ratio", over(r["matched_size"], so_far("matched_size", since))
        yield "far_gap", (r["far_price"] - r["wap"]) * 1e4
        yield "far_less_near", (r["far_price"] - r["near_price"]) * 1e4
        yield "auction_side", r["imbalance_buy_sell_flag"]
        yield "auction_side_mean", so_far("imbalance_buy_sell_flag", tick)
        yield "reference_return_1", self.ret("reference_price", 1) * 1e4
        yield "spread_change", self.change("price_spread", 1) * 1e4
        yield "spread_return", self.ret("price_spread", 1)
        widths = [x for back in range(tick + 1) if (x := self.at("price_spread", back)) > 0]
        yield "spread_over_least", r["price_spread"] / min(widths, default=NAN)
        yield "log_size_ratio", math.log(over(r["bid_size"], r["ask_size"]) or NAN)
        yield "log_depth_day_gap", r["log_depth"] - so_far("log_depth", tick)
        keys = [(self.day - 1, second, self.stock) for second in range(0, 550, 10)]
        yesterday = [self.rows.get(key, {}).get("target", NAN) for key in keys]
        yield "revealed_target", yesterday[tick]
        yield "revealed_last", yesterday[-1]
        yield "revealed_mean", mean(known(yesterday))
        yield "revealed_mean_size", mean(known(map(abs, yesterday)))

    def _across(self, r):
        series = {
            "wap": lambda stock: (self.at("wap", 0, stock) - 1) * 1e4,
            "wap_return_1": lambda stock: self.ret("wap", 1, stock) * 1e4,
            "wap_return_6": lambda stock: self.ret("wap", 6, stock) * 1e4,
        }
        for name in ("mid_gap", "near_gap", "imbalance_share"):
            series[name] = lambda stock, name=name: self.at(name, 0, stock)
        for name, of in series.items():
            values = {s: of(s) for s in self.stocks[self.day, self.second] if not math.isnan(of(s))}
            own, weights = of(self.stock), {s: self.weights.get(s, 0) for s in values}
            below = sum((x < own) + (x == own) / 2 for x in values.values())
            index = over(sum(weights[s] * values[s] for s in values), sum(weights.values()))
            yield f"{name}_rank", NAN if math.isnan(own) else below / len(values)
            yield f"{name}_less_mean", own - mean(list(values.values()))
            yield f"{name}_less_index", own - index

    def _earlier_days(self, r):
        def then(name, ago, second=self.second, stock=self.stock):
            return self.rows.get((self.day - ago, second, stock), {}).get(name, NAN)

        def usual(name):
            return mean(known(then(name, ago) for ago in range(1, 11)))

        def daily(name):
            days = [[abs(then(name, ago, s)) for s in range(0, 550, 10)] for ago in range(1, 11)]
            return mean(known(mean(known(day)) for day in days))

        yield "usual_target", usual("target")
        yield "yesterday_auction_lean", then("imbalance_share", 1)
        yield "closing_auction_lean", then("imbalance_share", 1, 540)
        yield "closing_book_lean", then("book", 1, 540)
        yield "closing_near_gap", then("near_gap", 1, 540)
        yield "closing_wap", (then("wap", 1, 540) - 1) * 1e4
        move, depth, signed = daily("target"), daily("volume"), r["imbalance_buy_sell_size"]
        yield "log_usual_move", math.log(move + 0.5)
        yield "wap_over_usual_move", over((r["wap"] - 1) * 1e4, move)
        yield "log_matched_over_usual", math.log(over(r["matched_size"], usual("matched_size")))
        yield "imbalance_over_usual", over(signed, daily("imbalance_size"))
        yield "imbalance_over_usual_matched", over(signed, usual("matched_size"))
        yield "imbalance_over_usual_depth", over(signed, depth)
        yield "spread_over_usual", over(r["price_spread"], daily("price_spread"))
        yield "log_depth_over_usual", math.log(over(r["volume"], depth))
        yield "book_lean_over_usual_depth", over(r["bid_size"] - r["ask_size"], depth)

        moves = {
            stock: np.nan_to_num(
                [then("target", ago, s, stock) for ago in range(1, 11) for s in range(0, 550, 30)]
            )
            for stock in self.weights
        }
        own = moves.pop(self.stock)
        likeness = {s: over(own @ x, math.sqrt((own @ own) * (x @ x))) for s, x in moves.items()}
        peers = sorted((s for s in likeness if likeness[s] > 0), key=likeness.get)[-10:]
        for name, of in {
            "wap_return_1": lambda stock: self.ret("wap", 1, stock) * 1e4,
            "wap_return_6": lambda stock: self.ret("wap", 6, stock) * 1e4,
            "book_lean": lambda stock: self.at("book", 0, stock),
            "auction_lean": lambda stock: self.at("imbalance_share", 0, stock),
        }.items():
            seen = [s for s in peers if math.isfinite(of(s))]
            total = sum(likeness[s] * of(s) for s in seen)
            yield f"peers_{name}", over(total, sum(likeness[s] for s in seen))
