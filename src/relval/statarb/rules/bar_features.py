"""What opens, highs, lows and volume add to the learned rule's features.

Each is standardised across the day's stocks. One whose columns the prices lack is left out.
"""

import numpy as np

from relval.data import Prices
from relval.kernels import kernel
from relval.statarb.filters import Averages
from relval.statarb.twins.scaling import CLIP, ScaledReturns

_WILD = 6.0  # the SDs at which a single bar's value is cut, before any average
_VOLUME_SD, _RANGE_SD, _LOCATION_SD = 0.5, 0.35, 0.5  # usual SDs of the logs, and of the location


def bar_features(
    averages: Averages,
    bars: Prices,
    moves: ScaledReturns,
    residuals: ScaledReturns,
    week: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return (days, assets) features by name. `week` is the week's average residual."""
    known, z, named = ~np.isnan(residuals.scaled), np.nan_to_num(residuals.scaled), {}

    def add(name: str, values: np.ndarray, *half_lives: int) -> None:
        for days in half_lives:
            named[f"{name}_{days}"] = standardised(averages.of(name, values, days), known, True)

    def centred(values: np.ndarray, *, scaled: bool = False) -> np.ndarray:
        return standardised(np.clip(values, -_WILD, _WILD), known, scaled)

    closes, opens, highs, lows = bars.closes, bars.opens, bars.highs, bars.lows
    with np.errstate(divide="ignore", invalid="ignore"):
        if opens is not None:
            overnight = opens / closes * (1 + moves.returns) - 1
            add("overnight", centred(overnight / residuals.before, scaled=True), 2, 10, 60)
        if highs is not None and lows is not None:
            spans = np.maximum(highs / lows - 1, 1e-4)
            location = (2 * closes - highs - lows) / (highs - lows)
            add("location", centred(location / _LOCATION_SD), 1, 5, 30)
            add("range", centred(np.log(spans / moves.before) / _RANGE_SD), 3, 30)
            if opens is not None:
                shadows = np.log(highs * lows / (opens * closes)) / residuals.before
                add("shadow", centred(shadows, scaled=True), 2, 20)
        if bars.volume is not None and bars.value_traded is not None:
            usual = np.log(np.where(bars.value_traded > 0, bars.value_traded, np.nan))
            surge = np.clip(np.log(bars.volume * bars.quoted) - usual, -3, 3) / _VOLUME_SD
            volume, whole = (
                centred(surge),
                np.nan_to_num(moves.scaled * np.clip(surge, -CLIP, CLIP)),
            )
            add("volume", volume, 1, 5, 20, 120)
            add("residual_on_volume", np.clip(z * volume, -_WILD, _WILD), 2, 10, 40)
            add("residual_after_volume", z * averages.lagged("surge", volume, 1), 20)
            add("return_on_volume", np.clip(whole, -2 * CLIP, 2 * CLIP), 10)
            named["value_traded_60"] = size = standardised(usual, known, True)
            named["residual_5_by_value_traded"] = week * size
    return named


@kernel
def standardised(values: np.ndarray, known: np.ndarray, scaled: bool) -> np.ndarray:
    """Take each day's mean off (days, assets) values and, if `scaled`, divide by their SD.

    Only the finite values that are marked `known` count; the others become 0. None exceeds `CLIP`.
    """
    result = np.zeros(values.shape)
    for day in range(len(values)):
        count = total = squares = 0.0
        for asset in range(values.shape[1]):
            value = values[day, asset]
            if known[day, asset] and np.isfinite(value):
                count, total, squares = count + 1, total + value, squares + value * value
        mean = total / max(count, 1)
        variance = squares / max(count, 1) - mean**2
        if variance <= 1e-12 * (1 + mean**2):
            continue
        scale = variance**-0.5 if scaled else 1.0
        for asset in range(values.shape[1]):
            value = values[day, asset]
            if known[day, asset] and np.isfinite(value):
                result[day, asset] = min(max((value - mean) * scale, -CLIP), CLIP)
    return result
