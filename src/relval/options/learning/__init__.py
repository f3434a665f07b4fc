"""Least squares with Bayesian regularisation, and the networks that it trains."""
