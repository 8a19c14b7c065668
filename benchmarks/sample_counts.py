"""How few samples the modern agents need, at delta = 0.05. These figures do not depend on the machine."""

from collections.abc import Iterator
from typing import Any

from bandit_envs.evaluation import evaluate
from timing import Figure

_POWER = ((10, 20_000, 8.5), (100, 5000, 7.3), (1000, 1000, 6.8))
_TOP_K = (("uniform", 10, 1.4), ("uniform", 100, 4.1), ("two-level", 10, 74.7), ("two-level", 100, 60.3))


def samples() -> Iterator[Figure]:
    yield _figure("sign, mean 0.53: pulls", "MeanSign-v0", "ah-test", "mean_samples", 2500, 40_000, means=0.53)
    for n_arms, episodes, target in _POWER:
        work = f"power, {n_arms:,} arms: pulls / H1"
        yield _figure(work, "BestArm-v0", "ah-race", "samples_per_h1", target, episodes, n_arms=n_arms)
    rare = {"means": "linear,high=0.99,low=0.9", "distribution": "bernoulli", "budget": 10**8}
    yield _figure(
        "ten Bernoulli arms, 0.90 to 0.99: pulls", "BestArm-v0", "ah-race", "mean_samples", 10**4, 1000, **rare
    )
    for means, k, target in _TOP_K:
        work = f"top {k} of 1,000, {means}: regret × 1000"
        yield _figure(work, "TopK-v0", "optmai", "mean_regret", target, 1500, means=means, n_arms=1000, k=k)


def _figure(work: str, env_id: str, rival: str, name: str, target: float, episodes: int, **arguments: Any) -> Figure:
    summary = evaluate(env_id, ["auto", rival], episodes=episodes, **arguments).summary
    (ours, theirs), (high, _) = (summary[each] * (1000 if "regret" in name else 1) for each in (name, f"{name}_high"))
    note = f" ± {float(f'{high - ours:.1g}'):,g} ({rival}: {float(f'{theirs:.3g}'):,g})"
    return Figure(work, ours, target, True, note)
