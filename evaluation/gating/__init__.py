"""The regression gate, which says whether a new version is no worse than its baseline."""
