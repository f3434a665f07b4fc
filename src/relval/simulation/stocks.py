"""Simulated stock prices whose structure is known."""

lazy from relval.simulation.settings import PriceSimulation
lazy from relval.simulation.stock_market import prices

__all__ = ["PriceSimulation", "prices"]
