"""Stat-arb: a stock against a twin built from the whole market."""

lazy from relval.statarb.commands.replicate import replicate
lazy from relval.statarb.commands.signals import signals
lazy from relval.statarb.settings import ReplicateSettings, RunSettings, SignalSettings
lazy from relval.statarb.study import run

__all__ = ["ReplicateSettings", "RunSettings", "SignalSettings", "replicate", "run", "signals"]
