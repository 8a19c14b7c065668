"""Agents for MeanSign-v0."""
