"""Real decisions: sampling as it happens, and advice on the observations so far."""
