"""The two answers to a sign, as the picks that a kernel writes."""

BELOW, ABOVE = range(2)
