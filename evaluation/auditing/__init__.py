"""Testing an agent: whether it keeps the protocol, and its promise about delta."""
