"""A run's models: the user's own, ensembles, tuning, and what is saved of them."""
