"""Twins: a stock as the other stocks imply it, without sight of its own price for the day."""
