"""The speed of the environments and of the agents, on one core."""

from collections.abc import Iterator

import numpy as np

from bandit_envs.evaluation import evaluate
from timing import (
    Figure,
    cart_pole,
    in_new_process,
    normal_draws,
    pulls_of,
    relative_rate,
    steps_of,
    vector_steps,
)


def envs() -> Iterator[Figure]:
    yield Figure("BestArm-v0 steps / CartPole-v1's", relative_rate(steps_of("BestArm-v0", 10), cart_pole()), 1.2)
    vector_cart_pole = vector_steps("CartPole-v1", 2)
    for name, length in (("pulls alone", 10**9), ("episodes as short as a random CartPole's", 22)):
        ratio = relative_rate(vector_steps("BestArm-v0", 10, length), vector_cart_pole)
        yield Figure(f"1,024 copies of BestArm-v0, {name}: steps / CartPole-v1's vector env's", ratio, 1.5)


def papers() -> Iterator[Figure]:
    for n_arms, episodes in ((10, 2000), (100, 200), (1000, 10), (10_000, 1)):
        ratio = relative_rate(pulls_of("BestArm-v0", "ah-race", episodes, n_arms=n_arms), normal_draws)
        yield Figure(f"ah-race, {n_arms:,} arms: pulls / NumPy's normal draws", ratio, 0.05 if n_arms == 10 else 0.1)
    race = pulls_of("BestArm-v0", "ah-race", 6, n_arms=1000)
    for agent, episodes in (("lil-ucb", 1), ("lil-ucb-ls", 2), ("lil-lucb", 4), ("ah-lucb", 6)):
        ratio = relative_rate(pulls_of("BestArm-v0", agent, episodes, n_arms=1000), race, 3)
        yield Figure(f"{agent}, 1,000 arms: pulls / ah-race's", ratio, 0.5)
    ratio = relative_rate(pulls_of("TopK-v0", "lucb", 100, n_arms=1000), race, 3)
    yield Figure("lucb for top-K, 1,000 arms: pulls / ah-race's", ratio, 0.1)


def million_arms() -> Iterator[Figure]:
    needle = {"means": "needle", "n_arms": 10**6, "k": 1, "budget": 20 * 10**6}

    def search() -> float:
        if evaluate("TopK-v0", ["optmai"], episodes=1, jobs=1, **needle).episodes["regret"][0] > 0:
            raise AssertionError("optmai missed the needle")
        return 1

    def binomial() -> float:
        np.random.default_rng(0).binomial(20, np.full(10**6, 0.5))
        return 1

    yield Figure("optmai, a million arms: time / one binomial call's", 1 / relative_rate(search, binomial), 25, True)
    code = f"from bandit_envs.evaluation import evaluate; evaluate('TopK-v0', ['optmai'], episodes=1, **{needle})"
    yield Figure("the same: megabytes", in_new_process(code).megabytes, 500, True)
