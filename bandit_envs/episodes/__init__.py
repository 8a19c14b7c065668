"""Playing the game: the scenario that a user's arguments describe, and its episodes, singly or in a batch."""
