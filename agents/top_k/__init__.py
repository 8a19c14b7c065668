"""Agents for TopK-v0."""
