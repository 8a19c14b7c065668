"""The arms of duels: a matrix of preferences or a named one, and the pairs' rewards that follow from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.distributions import Bernoulli
from bandit_envs.arms.family import Memory, Rewards
from bandit_envs.arms.instances import Instance
from bandit_envs.arms.stated import stated_noise
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.pairs import checked_contestants, contestants_in, of_pairs, pair_numbers, pairs_of
from bandit_envs.inputs import checks
from bandit_envs.inputs.specs import parse_spec

_TYPED_ROUNDING = 1e-6  # The two halves of a matrix may disagree by this much.
_CYCLE_LENGTH = 3


class Preferences(NamedTuple):
    """Each array has an entry for each pair."""

    means: Floats  # This is the first arm's chance to win, with a tie as a half.
    ties: Floats  # This is the chance of a tie.
    names: list[str] | None = None
    reading: str = ""
    is_named: bool = False  # This says whether a name stood for them.


def ratings(n_arms: int, gap: float = 35, last: float | None = None, ties: float = 0) -> Preferences:
    """Elo ratings a gap apart or, with last, rivals that lie from gap to last points behind the winner."""
    gap = checks.number("gap", gap, 0)
    behind = np.linspace(gap, gap * (n_arms - 1) if last is None else checks.number("last", last, gap), n_arms - 1)
    first, second = np.append(0, behind)[pairs_of(n_arms).T]
    return _with_ties(1 / (1 + 10 ** ((first - second) / 400)), ties)


def trap(n_arms: int, lead: float = 0.6, others: float = 0.8, ties: float = 0) -> Preferences:
    """The winner beats all narrowly, and each other arm beats the later ones clearly, so win rates mislead."""
    first, _ = pairs_of(n_arms).T
    return _with_ties(np.where(first == 0, _chance("lead", lead), _chance("others", others)), ties)


def cycle(n_arms: int, lead: float = 0.6, others: float = 0.8, ties: float = 0) -> Preferences:
    """The top three beat one another in a circle, and each arm beats the later ones otherwise."""
    checks.integer("n_arms, for a cycle,", n_arms, _CYCLE_LENGTH)
    first, second = pairs_of(n_arms).T
    on_top = np.where(second == first + 1, _chance("lead", lead), 1 - lead)
    return _with_ties(np.where(second < _CYCLE_LENGTH, on_top, _chance("others", others)), ties)


NAMED_PREFERENCES: dict[str, Callable[..., Preferences]] = {"ratings": ratings, "trap": trap, "cycle": cycle}


def _chance(name: str, value: float) -> float:
    return checks.number(name, value, 0, 1)


def _with_ties(chances: Floats, ties: float) -> Preferences:
    """Let this share of all duels end in a tie, and the rest go by the chances."""
    return Preferences(chances + _chance("ties", ties) * (0.5 - chances), np.full(len(chances), float(ties)))


def named_preferences(spec: str, n_arms: int) -> Preferences:
    name, parameters = parse_spec(spec)
    recipe = NAMED_PREFERENCES[checks.choice("instance of preferences", name, NAMED_PREFERENCES)]
    checks.keywords(name, recipe, parameters, skip=1)
    return recipe(checked_contestants(n_arms), **parameters)


def from_matrix(given: Any) -> Preferences:
    """Read the row's chance to beat the column. One half may be left as NaN."""
    names = None
    if hasattr(given, "columns"):  # A DataFrame names its arms.
        if set(given.index) == set(given.columns):
            given = given.loc[given.columns]
        names = [str(name) for name in given.columns]
    matrix = checks.floats("preferences", given, f"a square matrix or one of {', '.join(NAMED_PREFERENCES)}")
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise ValueError(f"preferences must have a row and a column for each arm, not the shape {matrix.shape}")
    pairs = pairs_of(checked_contestants(len(matrix)))
    diagonal = np.nan_to_num(matrix.diagonal())
    for arm in np.flatnonzero(~np.isin(diagonal, (0, 0.5, 1)))[:1]:  # Tables fill it with any of these.
        raise ValueError(
            f"preferences gives {repr(names[arm]) if names else f'arm {arm}'} the chance {diagonal[arm]:g} against "
            "itself, and an arm never meets itself; put 0.5 or NaN on the diagonal"
        )
    upper, lower = of_pairs(matrix), of_pairs(matrix.T)
    means = np.where(np.isnan(upper), 1 - lower, upper)
    faults = {
        "each must be a chance from 0 to 1": ~((means >= 0) & (means <= 1)),
        "the two must add up to 1, with a tie as a half for each": np.abs(upper + lower - 1) > _TYPED_ROUNDING,
    }
    for fault, is_faulty in faults.items():
        for pair in np.flatnonzero(is_faulty)[:1]:
            first, second = (repr(names[arm]) if names else f"arm {arm}" for arm in pairs[pair])
            raise ValueError(
                f"preferences gives {first} the chance {upper[pair]:g} against {second}, and {second} the chance "
                f"{lower[pair]:g} against {first}; {fault}"
            )
    return Preferences(means, np.zeros(len(means)), names)


@dataclass
class PairInstance(Instance):
    """Its means are those of pairs, and it shuffles the contestants.

    A pair's identity is its number before the shuffle, plus the number of pairs if its two arms have changed places.
    """

    def draw(self, rng: Generator, episodes: int, shuffle: bool) -> tuple[Floats, Ints]:
        if self.fixed is None:  # A reset may have the pairs' means drawn anew.
            return super().draw(rng, episodes, False)
        n_pairs = len(self.fixed)
        size = contestants_in(n_pairs)
        order = np.tile(np.arange(size), (episodes, 1))
        if (shuffle or self.is_named) and not self.keeps_order:
            rng.permuted(order, axis=1, out=order)
        first, second = (order[:, side] for side in pairs_of(size).T)
        identities = np.ascontiguousarray(pair_numbers(size)[first, second] + n_pairs * (first > second))
        return np.append(self.fixed, 1 - self.fixed)[identities], identities

    def means_to_deal(self, shuffle: bool) -> Floats | None:
        return None


class DuelsWithTies(NamedTuple):
    ties: Floats  # It has the chance of a tie for each identity of a pair.

    def draw(self, mean: float, arm: int, pulls: int, memory: Memory, rng: Generator) -> float:
        level = rng.random()
        return 1.0 if level < mean - self.ties[arm] / 2 else 0.5 if level < mean + self.ties[arm] / 2 else 0.0

    def draw_batch(
        self, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
    ) -> tuple[float, float]:
        tie = self.ties[arm]
        ties = rng.binomial(times, tie)
        wins = rng.binomial(times - ties, min(max((mean - tie / 2) / (1 - tie), 0.0), 1.0)) if tie < 1 else 0
        total = wins + ties / 2
        return total, max(wins + ties / 4 - total * total / times, 0.0)


def rewards_of(preferences: Preferences) -> Rewards:
    has_ties = bool(preferences.ties.any())
    source = DuelsWithTies(np.tile(preferences.ties, 2)) if has_ties else Bernoulli()
    return Rewards(source, stated_noise(None, (0.0, 1.0), is_binary=not has_ties), follows_family=not has_ties)
