"""The one list of studies."""

import importlib
from typing import Any

from relval.errors import SettingsError, suggest
lazy from relval.engine import Study

STUDIES = {
    "pairs": "Pairs trading: a stock against a partner.",
    "statarb": "Stat-arb: a stock against a twin built from the whole market.",
    "options": "Option pricing: a pricing model fused with a network.",
    "auction": "The closing auction: a stock against the index, in the last ten minutes.",
}
OTHER_WALKS = {"hedge": "options", "backtest": "options"}
"""The commands beside ``run`` that walk forward, and save models; and the study of each."""


def study_named(name: str, command: str = "run") -> Study[Any, Any]:
    """Import a study, and with it the classes of its saved models.

    That of ``run`` also serves each command that doesn't walk forward.
    """
    if name not in STUDIES:
        raise SettingsError(f"There is no study {name!r}. {suggest(name, STUDIES)}")
    module = f"commands.{command}" if OTHER_WALKS.get(command) == name else "study"
    return importlib.import_module(f"relval.{name}.{module}").STUDY
