"""Measuring the models against each other and against simple baselines."""
