"""Agents that say which arms are above a threshold."""
