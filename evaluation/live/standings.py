"""Where a study's arms stand, by its question."""

from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Ints
from bandit_envs.evaluation.live.additions import with_stages_delta
from bandit_envs.evaluation.live.live_game import LiveGame, RecordedGame
from bandit_envs.evaluation.live.rules import Sides, sides_so_far
from bandit_envs.evaluation.live.settings import Settings
from bandit_envs.evaluation.live.told_rewards import ToldRewards
from bandit_envs.game.guarantee import aims_at_delta


class Standing(NamedTuple):
    order: Ints  # all arms, the best first
    leaders: Ints  # the answer, if one had to be given now
    contenders: Ints  # the arms that could be in a perfect answer, the likeliest first
    sides: Sides | None = None  # of a threshold

    @property
    def open_arms(self) -> int:
        return len(self.contenders) if self.sides is None else int((~self.sides.is_settled).sum())


def standing_of(settings: Settings, told: ToldRewards, game: LiveGame | RecordedGame, *, is_refuted: bool) -> Standing:
    """Once the rewards refute sigma, nothing is ruled out and the agent's answer does not count."""
    picks = None if is_refuted else game.picks
    arms = np.arange(len(settings.arms))
    is_picked = np.isin(arms, [] if picks is None else picks)
    is_proved = picks is not None and is_held_to_delta(game)
    means = told.prefix_means()
    costs = means if settings.minimize else -means

    def ranked(could_be_in: Bools) -> Ints:
        return np.lexsort((game.tie_breaks, costs, ~could_be_in, ~is_picked))  # the last key comes first

    if settings.threshold is not None:
        sides = Sides(is_picked, np.ones(len(arms), bool)) if is_proved else _sides(settings, told, is_refuted)
        could_be_above = is_picked | sides.is_above | ~sides.is_settled
        order = ranked(could_be_above)
        leads = sides.is_above if picks is None else is_picked
        return Standing(order, order[leads[order]], order[could_be_above[order]], sides)
    if is_refuted:
        could_be_best = np.ones(len(arms), bool)
    elif is_proved and settings.epsilon == 0:
        could_be_best = is_picked
    else:
        could_be_best = is_picked | game.unbeaten()
    order = ranked(could_be_best)
    return Standing(order, order[: settings.k or 1], order[could_be_best[order]])


def is_held_to_delta(game: LiveGame | RecordedGame) -> bool:
    return game.stops_itself and aims_at_delta(game.claim)


def _sides(settings: Settings, told: ToldRewards, is_refuted: bool) -> Sides:
    problem = with_stages_delta(settings.problem(), settings.added)
    moments = told.prefix_moments()
    sides = sides_so_far(problem, moments.as_seen(problem))
    return Sides(sides.is_above & (moments.counts > 0), sides.is_settled & (not is_refuted))
