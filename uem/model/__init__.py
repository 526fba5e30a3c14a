"""The models: NumPyro programs that define them, and the same density made fast."""
