"""When one may stop: boundaries, e-processes, GLR statistics and the rules made of them. See docs/proofs.md."""
