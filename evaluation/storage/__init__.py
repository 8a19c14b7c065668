"""Keeping results as they arrive, and deciding whether a run may resume them."""
