"""This module describes the noise of rewards that come from the user: a table, a simulator or a live study."""

import math
from typing import Any

from bandit_envs.arms.distributions import BernoulliFamily, GaussianFamily
from bandit_envs.arms.family import Bounds, Family, Noise
from bandit_envs.inputs import checks

UNKNOWN = "unknown"  # The user gives this as `sigma`.


class BoundedFamily(Family):
    """This family covers any rewards within known bounds."""

    name = "bounded"
    is_sub_gaussian = True  # This follows from Hoeffding's lemma.


class UnknownFamily(Family):
    """This family covers rewards of which agents are told nothing."""

    name = UNKNOWN


def stated_noise(sigma: float | str | None, bounds: Bounds | None, *, is_binary: bool = False) -> Noise:
    """Return the narrowest family that covers what is known.

    Without bounds, "gaussian" stands for any sub-Gaussian noise.
    """
    if isinstance(sigma, str):
        return Noise(UnknownFamily(), math.inf, None, is_told=False)
    if bounds is None:
        assert sigma is not None, "callers refuse this in their own words"
        return Noise(GaussianFamily(), sigma, None)
    low, high = bounds
    return Noise(BernoulliFamily() if is_binary else BoundedFamily(), sigma or (high - low) / 2, bounds)


def is_unknown(sigma: Any) -> bool:
    return isinstance(sigma, str) and sigma.strip().lower() == UNKNOWN


def checked_noise(sigma: Any, bounds: Any) -> tuple[float | str | None, Bounds | None]:
    """Return the user's sigma and bounds, checked. Either may be None, and sigma may be `UNKNOWN`."""
    if is_unknown(sigma):
        if bounds is not None:
            raise ValueError(
                "bounds say how large the noise can be, and allow a proof; leave out them or sigma='unknown'"
            )
        return UNKNOWN, None
    scale = None if sigma is None else checks.noise_scale("sigma", sigma)
    return scale, None if bounds is None else checks.interval("bounds", bounds)
