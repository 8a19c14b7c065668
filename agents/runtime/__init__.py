"""Running agents: the Python and the compiled loop, the ways to write one, and adapters."""
