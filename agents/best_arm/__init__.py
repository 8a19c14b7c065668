"""Agents for BestArm-v0."""
