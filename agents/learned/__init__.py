"""Trained networks: their training, files and play. Only this package imports torch."""
