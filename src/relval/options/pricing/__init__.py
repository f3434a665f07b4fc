"""Pricers of European calls and puts, over arrays."""
