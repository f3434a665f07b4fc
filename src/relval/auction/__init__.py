"""The closing auction: a stock against the index, in the last ten minutes of the day."""

from typing import TYPE_CHECKING

from relval import lazy

if TYPE_CHECKING:
    from relval.auction.ablation import ablate
    from relval.auction.day import Day
    from relval.auction.featuring import features
    from relval.auction.live import Live
    from relval.auction.replaying import replay
    from relval.auction.replication import replicate
    from relval.auction.simulator import simulate
    from relval.auction.study import run
    from relval.auction.tape import Tape
    from relval.auction.weighting import fit_weights, weights

__all__ = [
    "Day", "Live", "Tape", "ablate", "features", "fit_weights", "replay", "replicate", "run",
    "simulate", "weights",
]  # fmt: skip

__getattr__ = lazy.exports(
    __name__,
    {
        "Day": "day",
        "Live": "live",
        "Tape": "tape",
        "ablate": "ablation",
        "features": "featuring",
        "fit_weights": "weighting",
        "replay": "replaying",
        "replicate": "replication",
        "run": "study",
        "simulate": "simulator",
        "weights": "weighting",
    },
)
