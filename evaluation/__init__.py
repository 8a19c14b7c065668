"""Comparing agents, auditing their promises, and making real decisions with them."""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported when it is first used, so that a worker starts without pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
