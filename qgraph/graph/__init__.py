"""Operators on the user-item graph, the quantum walk among them."""
