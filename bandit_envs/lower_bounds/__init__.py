"""This folder gives the fewest pulls that any method needs on average. docs/proofs.md derives each bound."""
