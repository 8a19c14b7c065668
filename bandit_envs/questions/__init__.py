"""The questions that an episode can ask. Each has a file, which holds all that differs between them."""
