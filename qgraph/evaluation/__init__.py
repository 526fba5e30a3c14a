"""Measuring, comparing and tuning recommenders."""
