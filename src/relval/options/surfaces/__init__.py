"""One day's volatility surface: its forwards, its smiles, and prices free of arbitrage."""
