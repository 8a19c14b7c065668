"""What a run is to do, from arguments or a suite, all checked before any work."""
