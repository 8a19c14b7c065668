"""From episodes to figures: measures, intervals, rankings, lower bounds and exact scores."""
