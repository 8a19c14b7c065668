"""When two means count as equal."""

ROUNDING = 1e-12  # of the rewards' size: real data tie, and their means differ in the last bits
_FINEST_GAP = 1e-6  # of sigma: no stopping rule resolves less


def allowed_rounding(largest_mean: float, sigma: float) -> float:
    """How far apart means up to this size may be and still tie. No offset hides a gap that pulls can find."""
    size = max(largest_mean, 2 * sigma)
    return min(ROUNDING * size, max(_FINEST_GAP * sigma, ROUNDING))
