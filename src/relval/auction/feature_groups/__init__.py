"""The features: the built-in groups, the user's, and the set that a model takes."""
