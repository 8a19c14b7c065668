"""Proofs from samples that hold however the arms were chosen and however often one looks. See docs/proofs.md."""
