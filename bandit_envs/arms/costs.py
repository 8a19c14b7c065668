"""Where lower is better. The game always seeks the highest mean."""

from bandit_envs.arrays import Floats


def as_rewards(costs: Floats, bounds: tuple[float, float] | None) -> Floats:
    """The costs' mirror image, within the same bounds."""
    if bounds is None:
        return -costs
    low, high = bounds
    return (low + high - costs).clip(low, high)
