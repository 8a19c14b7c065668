"""Agents for arms that share items."""
