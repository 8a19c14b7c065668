import math

import numpy as np
import pytest

from bandit_envs import Answer
from bandit_envs.agents import make_agent
from support import first, new_game, play

GAUSSIAN = {"distribution": "gaussian", "sigma": 1, "fixed_budget": False}


def test_kl_lucb_stops_when_the_limits_of_its_theorem_part():
    def parts(pulls):  # The middle two arms are 0.9 apart, and take nearly all pulls.
        level = math.log(405.5 * 4 * pulls**1.1 / 0.05)
        return 2 * math.sqrt(2 * (level + math.log(level)) / pulls) < 0.9 + 0.1

    arguments = {"means": [50, 0.9, 0, -50], "k": 2, "epsilon": 0.1, **GAUSSIAN}
    game = play("kl-lucb,growth=0", "TopK-v0", compiled=False, noise_free=True, **arguments)
    assert game.verdict.outcome == "correct"
    assert game.stats.counts[1] == game.stats.counts[2] in (first(parts), first(parts) + 1)
    with pytest.raises(ValueError, match="leave threshold out"):
        play("kl-lucb,threshold=heuristic", "TopK-v0", **arguments)


def test_each_move_of_ugape_is_that_of_its_definition():
    game = new_game("TopK-v0", means=[4, 3, 2.5, 1, 0.5, -1], k=3, epsilon=0.3, **GAUSSIAN)
    agent = make_agent("ugape,growth=0")
    agent.reset(game.problem, np.random.default_rng(0))
    game.play(agent.act(game.stats))
    while not game.is_over:
        stats = game.stats
        radii = np.sqrt(2 * math.log(4 * 6 * stats.total**3 / 0.05) / stats.counts)
        upper, lower = stats.means + radii, stats.means - radii
        chosen, rest = np.split(np.argsort([np.sort(np.delete(upper, arm))[-3] - lower[arm] for arm in range(6)]), 2)
        pair = [chosen[lower[chosen].argmin()], rest[upper[rest].argmax()]]
        move = agent.act(stats)
        if upper[pair[1]] - lower[pair[0]] < 0.3:
            assert isinstance(move, Answer)
        else:
            assert move.arm == pair[radii[pair].argmax()]
        game.play(move)
    assert sorted(game.picks) == [0, 1, 2]
