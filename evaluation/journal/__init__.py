"""A study's settings and all that has happened in it, and the log that keeps them on disk."""
