"""This folder says what an agent knows, sees and may do. It imports nothing that plays or scores a game."""
