"""A live study: the game with rewards that come from outside, and the calls that fetch them."""
