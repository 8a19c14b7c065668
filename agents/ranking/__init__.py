"""Agents for Ranking-v0."""
