"""Users' tables of observations."""
