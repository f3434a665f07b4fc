"""The models of a run: each is fitted on past quotes, and prices a later chain."""
