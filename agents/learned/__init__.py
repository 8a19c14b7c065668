"""Stable-Baselines3 policies: training, files and play. Only this package imports torch."""
