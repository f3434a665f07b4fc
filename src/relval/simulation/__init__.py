"""Simulated stock prices, and the random processes behind every simulator."""
