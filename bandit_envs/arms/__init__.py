"""Where rewards come from. Each named distribution has a file, and a line here."""

from collections.abc import Callable

from bandit_envs.arms.bernoulli import bernoulli
from bandit_envs.arms.gaussian import gaussian
from bandit_envs.arms.noise import Noise

# Each takes the user's `sigma` and `bounds`, which may be None.
DISTRIBUTIONS: dict[str, Callable[[float | None, tuple[float, float] | None], Noise]] = {
    "gaussian": gaussian,
    "bernoulli": bernoulli,
}
