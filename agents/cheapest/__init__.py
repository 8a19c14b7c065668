"""Agents for the cheapest arm that is good enough."""
