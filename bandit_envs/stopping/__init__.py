"""This folder says when one may stop: by boundaries, e-processes, GLR statistics and the rules made of them.

docs/proofs.md has the proofs.
"""
