"""The fewest pulls that any method needs on average, question by question. docs/proofs.md derives them."""
