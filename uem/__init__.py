"""Bayesian models of who did what, where and when. docs/uem.md is the guide."""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use so that `--help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
