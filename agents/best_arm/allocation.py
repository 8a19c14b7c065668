"""The optimal shares of the pulls, and the characteristic time T*, of Garivier and Kaufmann (2016)."""

from bandit_envs.arrays import Floats
from bandit_envs.certificates.ladder import bernoulli_divergence
from bandit_envs.jit import heavy_kernel, kernel


@heavy_kernel
def solve_allocation(binary: bool, best: float, rivals: Floats, ratios: Floats, steps: int) -> float:
    """Fill `ratios` with each rival's pulls for one pull of the best arm, and return T*.

    Means are those of Bernoulli arms, strictly inside (0, 1), or of Gaussian arms with sigma 1. `best` is above all
    rivals. Each of the `steps` halves the range of the evidence that a pull of the best arm buys against every rival.
    """
    low, high = 0.0, _divergence(binary, best, rivals.max())
    ratios[:] = 0.0
    for _ in range(steps):
        evidence, balance = 0.5 * (low + high), 0.0
        for arm in range(len(rivals)):
            ratios[arm] = _ratio_for(binary, best, rivals[arm], evidence, ratios[arm])
            meeting = (best + ratios[arm] * rivals[arm]) / (1 + ratios[arm])
            balance += _divergence(binary, best, meeting) / max(_divergence(binary, rivals[arm], meeting), 1e-300)
        low, high = (evidence, high) if balance < 1 else (low, evidence)
    return (1 + ratios.sum()) / evidence


@kernel
def _ratio_for(binary: bool, best: float, rival: float, evidence: float, ratio: float) -> float:
    """The ratio at which the rival's transport cost is `evidence`. That cost is concave, so Newton's method is safe."""
    if not binary:
        return evidence / (_divergence(binary, best, rival) - evidence)
    for _ in range(50):
        meeting = (best + ratio * rival) / (1 + ratio)
        slope = max(bernoulli_divergence(rival, meeting), 1e-300)
        short = evidence - bernoulli_divergence(best, meeting) - ratio * slope
        ratio = max(ratio + short / slope, 0.0)
        if abs(short) < 1e-5 * evidence:
            break
    return ratio


@kernel
def _divergence(binary: bool, p: float, q: float) -> float:
    return bernoulli_divergence(p, q) if binary else 0.5 * (p - q) * (p - q)
