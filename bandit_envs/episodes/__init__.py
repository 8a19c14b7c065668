"""This folder plays the game: it builds a scenario from a user's arguments, and runs one episode or a batch."""
