"""From observations to a verdict, and from that to words, a table and a page. It knows neither logs nor studies."""
