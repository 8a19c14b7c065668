"""The top k and a threshold at fixed confidence: the pulls at delta = 0.05, and the speed."""

from collections.abc import Iterator
from typing import Any

from bandit_envs.evaluation import evaluate, lower_bound
from timing import DATA, Figure, cart_pole, in_new_process, pulls_of, relative_rate

_RTE = {"data": DATA / "crowd/rte_crowd.txt", "gold": DATA / "crowd/rte_truth.txt"}
_UNIFORM = ((10, 0.01, 59_000), (100, 0.05, 14_500), (500, 0.01, 49_500))
_NEEDLE = {"means": "needle", "k": 1, "epsilon": 0.05, "fixed_budget": False}


def frozen_pulls() -> Iterator[Figure]:
    if DATA.is_dir():
        yield _pulls("RTE, top 10, epsilon 0.01", "TopK-v0", "auto", 3950, 400, k=10, epsilon=0.01, **_RTE)
    for k, epsilon, target in _UNIFORM:
        work = f"top {k} of 1,000 uniform, epsilon {epsilon}"
        yield _pulls(work, "TopK-v0", "auto", target, 200, n_arms=1000, k=k, epsilon=epsilon)


def pulls() -> Iterator[Figure]:
    for n_arms, episodes in ((10**4, 40), (10**5, 10), (10**6, 4)):
        work = f"needle among {n_arms:,}, epsilon 0.05, for each arm"
        yield _pulls(work, "TopK-v0", "auto", 24, episodes, unit=n_arms, n_arms=n_arms, **_NEEDLE)
    work = "optmai,proved=true: top 10 of 1,000 uniform, epsilon 0.05"
    yield _pulls(work, "TopK-v0", "optmai,proved=true", 60_000, 200, n_arms=1000, k=10, epsilon=0.05)
    workers = {"means": [0.9] * 10 + [0.7] * 990, "threshold": 0.8, "epsilon": 0.02}
    yield _pulls(
        "10 at 0.9 and 990 at 0.7, threshold 0.8, epsilon 0.02", "Threshold-v0", "auto", 210_000, 100, **workers
    )


def _pulls(work: str, env_id: str, agent: str, target: float, episodes: int, unit: int = 1, **arguments: Any) -> Figure:
    row = evaluate(env_id, agent, episodes=episodes, **arguments | {"fixed_budget": False}).summary.iloc[0]
    reach = (row["mean_samples_high"] - row["mean_samples"]) / unit
    wrong, undecided = (round(row[name] * episodes) for name in ("error_rate", "undecided_rate"))
    note = f" ± {float(f'{reach:.1g}'):,g} ({episodes} runs, {wrong} wrong, {undecided} undecided)"
    return Figure(f"{work}: pulls", row["mean_samples"] / unit, target, True, note)


def frozen_speed() -> Iterator[Figure]:
    for n_arms, episodes, repeats in ((1000, 10, 5), (10**5, 1, 3)):
        top = {"n_arms": n_arms, "k": n_arms // 10, "epsilon": 0.05, "fixed_budget": False}
        for distribution in ("bernoulli", "gaussian"):
            work = pulls_of("TopK-v0", "frozen-race", episodes, distribution=distribution, **top)
            label = f"frozen-race, top tenth of {n_arms:,} {distribution} arms: pulls / CartPole-v1's steps"
            yield Figure(label, relative_rate(work, cart_pole(), repeats), 1)


def speed() -> Iterator[Figure]:
    for n_arms, episodes, repeats in ((1000, 10, 5), (10**6, 1, 1)):
        ratio = relative_rate(
            pulls_of("TopK-v0", "swap-race", episodes, n_arms=n_arms, **_NEEDLE), cart_pole(), repeats
        )
        yield Figure(f"swap-race, {n_arms:,} arms: pulls / CartPole-v1's steps", ratio, 1)
    call = f"evaluate('TopK-v0', 'swap-race', episodes=1, jobs=1, n_arms=10**6, **{_NEEDLE})"
    usage = in_new_process(call, "from bandit_envs.evaluation import evaluate")
    yield Figure("the same: megabytes", usage.megabytes, 1000, True)
    for env_id, n_arms, episodes in (("BestArm-v0", 100, 100), ("Ranking-v0", 100, 100), ("Threshold-v0", 10**5, 2)):
        work = f"{env_id}, {n_arms:,} linear arms, epsilon 0.05: time for the lower bound / for {episodes} runs of auto"
        yield Figure(work, _share_of_bound(env_id, episodes, means="linear", n_arms=n_arms, epsilon=0.05), 0.5, True)


def _share_of_bound(env_id: str, episodes: int, **arguments: Any) -> float:
    def bound() -> float:
        lower_bound(env_id, **arguments)
        return 1

    def run() -> float:
        evaluate(env_id, "auto", episodes=episodes, jobs=1, **arguments)
        return 1

    return relative_rate(run, bound, repeats=1)
