"""The money that `cheapest-race` spends, and its speed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bandit_envs.agents import make_agent
from bandit_envs.agents.runtime.loop import Player
from bandit_envs.episodes.scenario import make_scenario
from bandit_envs.episodes.simulated import SimulatedGame
from bandit_envs.questions.registry import question_of
from shared_items import has_data
from timing import DATA, Figure, cart_pole, pulls_of, relative_rate

_ENV = "Cheapest-v0"
_PRICE_LISTS = 400
_B5 = {"means": np.linspace(0.7, 0.5, 5), "epsilon": 0.07, "slack": 0.02, "budget": 10**8}
_HUMAN_EVAL = {
    "data": DATA / "llm" / "humaneval+.jsonl",
    "arm_column": "model",
    "item_column": "example_id",
    "reward_column": "pass1",
    "paired": True,
    "epsilon": 0.05,
    "slack": 0.02,
}


def money() -> Iterator[Figure]:
    """At delta = 0.05. These figures do not depend on the machine."""
    yield _spent("five Bernoulli arms from 0.7 to 0.5", _B5, n_arms=5, repeats=5, target=8200)
    if has_data():
        yield _spent("HumanEval+", _HUMAN_EVAL, n_arms=49, repeats=1, target=1600)


def _spent(name: str, arguments: dict[str, Any], *, n_arms: int, repeats: int, target: float) -> Figure:
    """Each list of prices spans a factor of up to 100, has a mean of 1, and owes nothing to the means."""
    scenario = make_scenario(question_of(_ENV), arguments | {"prices": [1] * n_arms})
    places = np.argsort(scenario.names or range(n_arms)).argsort()
    player, lists = Player(make_agent("cheapest-race")), np.random.default_rng(0)
    spent, shares, errors = np.zeros((3, _PRICE_LISTS, repeats))
    for draw in range(_PRICE_LISTS):
        prices = (100 ** lists.random(n_arms))[places]
        priced = replace(scenario, problem=replace(scenario.problem, prices=prices / prices.mean()))
        for repeat in range(repeats):
            game = SimulatedGame(priced, np.random.default_rng([draw, repeat, 0]), shuffle=True)
            player.play(game, np.random.default_rng([draw, repeat, 1]))
            assert game.verdict is not None and game.problem.prices is not None
            spent[draw, repeat], errors[draw, repeat] = game.verdict.spent, game.verdict.outcome != "correct"
            shares[draw, repeat] = np.divide(*game.problem.prices[[game.verdict.picks[0], game.arms.means.argmax()]])
    error = spent.mean(axis=1).std(ddof=1) / np.sqrt(_PRICE_LISTS)
    note = f" ± {error:.0f} (not right: {errors.mean():.1%}; price over the best arm's: {shares.mean():.2f})"
    return Figure(f"the cheapest good arm, {name}: money", spent.mean(), target, True, note)


def speed() -> Iterator[Figure]:
    for n_arms, episodes in ((10, 300), (1000, 10)):
        work = pulls_of(_ENV, "cheapest-race", episodes, n_arms=n_arms, budget=10**8)
        rate = relative_rate(work, cart_pole(), repeats=3)
        yield Figure(f"cheapest-race, {n_arms:,} arms: time of a pull / of a CartPole-v1 step", 1 / rate, 1, True)
