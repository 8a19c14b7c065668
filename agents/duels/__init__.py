"""Agents for duels. They all stop by the test on wins, and differ in which pair they pull next."""
