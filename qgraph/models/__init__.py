"""The recommenders, each a way from interactions to a scorer."""
