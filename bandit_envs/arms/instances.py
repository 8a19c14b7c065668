"""An instance gives the arms' true means, from a list, a function or a name.

A named table gives their scores from 0 to 1 on shared items instead. These are tables on which paired tests go wrong,
and in each the first k arms lead by a little.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from bandit_envs.arms.linear import NAMED_LINEAR
from bandit_envs.arrays import Floats, Ints, picked
from bandit_envs.inputs import checks
from bandit_envs.inputs.specs import parse_spec

Quantile = Callable[[Floats], Floats]  # This is a prior from which each arm's mean is drawn independently.
MeansSource = Floats | str | Callable[[Generator, int], ArrayLike]


class Shape(NamedTuple):
    n_arms: int
    k: int
    threshold: float


def power(shape: Shape, alpha: float = 0.6) -> Floats:
    return 1 - (np.arange(shape.n_arms) / shape.n_arms) ** checks.number("alpha", alpha, 0, strict=True)


def linear(shape: Shape, high: float = 1.0, low: float | None = None) -> Floats:
    return np.linspace(high, high / shape.n_arms if low is None else low, shape.n_arms)


def two_level(shape: Shape, high: float = 0.6, low: float = 0.5) -> Floats:
    return np.where(np.arange(shape.n_arms) < shape.k, high, low)


def needle(shape: Shape, high: float = 0.9, low: float = 0.5) -> Floats:
    return two_level(shape._replace(k=1), high, low)


def uniform(shape: Shape, low: float = 0.0, high: float = 1.0) -> Quantile:
    checks.number("high", high, low)
    return lambda level: low + (high - low) * level


def normal(shape: Shape, mean: float = 0.0, deviation: float = 0.5) -> Quantile:
    from scipy.special import ndtri

    checks.number("deviation", deviation, 0)
    return lambda level: mean + deviation * ndtri(np.maximum(level, 1e-17))


def gap(shape: Shape, low: float = 0.05, high: float = 0.25) -> Quantile:
    checks.number("high", high, checks.number("low", low, 0))
    return lambda level: shape.threshold + np.copysign(low + (high - low) * np.abs(2 * level - 1), level - 0.5)


NAMED: dict[str, Callable[..., Floats | Quantile]] = {
    "power": power,
    "linear": linear,
    "uniform": uniform,
    "normal": normal,
    "two-level": two_level,
    "needle": needle,
    "gap": gap,
}
_FORMS = f"numbers, a function or one of {', '.join(NAMED)}"


@dataclass
class Instance:
    """An instance gives each episode its means.

    `source` is an array, a named instance's spec or a function of (rng, n_arms).
    """

    source: Any
    shape: Shape
    bounds: tuple[float, float] | None
    n_items: int | None = None  # If this is set, the means are rounded to shares of this many items.
    is_named: bool = False  # This is also true of an array that a name stood for.
    keeps_order: bool = False  # This overrides every reason to shuffle the arms.
    prices: Floats | None = None  # An env swaps only arms of the same price, so that each action keeps its price.

    def __post_init__(self) -> None:
        built = self.source
        self.is_named |= isinstance(built, str)
        if isinstance(built, str):
            name, parameters = parse_spec(built)
            if checks.choice("instance", name, [*NAMED, *NAMED_LINEAR]) in NAMED_LINEAR:
                raise ValueError(f"{name} has features of its own, so it must be given when the env is made")
            recipe = NAMED[name]
            checks.keywords(name, recipe, parameters, skip=1)
            built = recipe(self.shape, **{key: checks.number(key, value) for key, value in parameters.items()})
        # These are the means if all episodes share them, and otherwise None.
        self.fixed: Floats | None = None if callable(built) else self._checked(built)
        self._prior: Quantile | None = built if self.fixed is None and isinstance(self.source, str) else None
        self._places = np.arange(self.shape.n_arms)[None]
        if self._prior is not None:  # Checking the extremes now shows a mistake before any work.
            typical = self._checked(self._prior(np.array([1e-12, 1 - 1e-12])))
        else:
            typical = self.example()
        # This is an absolute value. For a function, it is that of one draw.
        self.largest_mean = float(np.abs(typical).max())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, each.name) for each in fields(Instance))

    def draw(self, rng: Generator, episodes: int, shuffle: bool) -> tuple[Floats, Ints]:
        """Return each episode's means, and where each arm stood before the shuffle.

        Named instances need no `shuffle`.
        """
        identities = self._places.repeat(episodes, axis=0)
        if self._prior is not None:  # Independent draws need no shuffle.
            return self._rounded(self._prior(rng.random(identities.shape))), identities
        if self.is_shuffled(shuffle):
            rng.permuted(identities, axis=1, out=identities)
            if self.prices is not None and not shuffle:
                by_price = picked(identities, self.prices[identities].argsort(kind="stable"))
                identities[:, self.prices.argsort(kind="stable")] = by_price
        if self.fixed is not None:
            return self.fixed[identities], identities
        drawn = np.array([self._call(rng) for _ in range(episodes)])
        return np.take_along_axis(drawn, identities, axis=1), identities

    def is_shuffled(self, shuffle: bool) -> bool:
        return self.shape.n_arms > 1 and (shuffle or self.is_named) and not self.keeps_order

    def means_to_deal(self, shuffle: bool) -> Floats | None:
        """Return the means if `draw` only shuffles them, which a batch can do more quickly by itself."""
        return self.fixed if self.is_shuffled(shuffle) and self.prices is None else None

    def example(self) -> Floats:
        """Return the fixed means, or else one draw, which is always the same."""
        if self.fixed is not None:
            return self.fixed
        means: Floats = self.draw(np.random.default_rng(0), 1, False)[0][0]
        return means

    def quantiles(self, points: int) -> Floats | None:
        """Return equally likely values of one arm's mean, if the arms' means are known to be independent."""
        if self._prior is not None:
            return self._prior((np.arange(points) + 0.5) / points)
        return self.fixed if self.shape.n_arms == 1 else None

    def _call(self, rng: Generator) -> Floats:
        means = as_means(self.source(rng, self.shape.n_arms))
        if len(means) != self.shape.n_arms:
            raise ValueError(f"the means function gave {len(means)} means for n_arms = {self.shape.n_arms}")
        return self._checked(means)

    def _checked(self, means: Floats) -> Floats:
        low, high = self.bounds or (-checks.LARGEST_REWARD, checks.LARGEST_REWARD)
        inside = (means >= low) & (means <= high)
        if not inside.all():
            culprit = checks.number("each of the means", float(means[~inside][0]))
            origin = f"; it comes from the instance {self.source}" if isinstance(self.source, str) else ""
            raise ValueError(
                f"a mean of {culprit:g} is impossible: these arms' rewards lie from {low:g} to {high:g}{origin}"
            )
        return self._rounded(means)

    def _rounded(self, means: Floats) -> Floats:
        return means if self.n_items is None else np.round(means * self.n_items) / self.n_items


def as_source(means: Any) -> MeansSource:
    return means if isinstance(means, str) or callable(means) else as_means(means)


def as_means(values: Any) -> Floats:
    means = np.atleast_1d(checks.floats("means", values, _FORMS))
    if means.ndim != 1 or not means.size:
        raise ValueError(f"means must be a flat list with at least one number, not of shape {means.shape}")
    return means


def opposed(shape: Shape, n_items: int, gap: float = 0.01) -> Floats:
    """The others score exactly where the top arms do not."""
    top = np.clip(n_items * (1 + checks.number("gap", gap, 0, 1)) / 2 - np.arange(n_items), 0, 1)
    return _with_top(shape, top, 1 - top)


def rare_wins(shape: Shape, n_items: int, gap: float = 0.001, share: float = 0.02) -> Floats:
    """The top arms score 1 on a share of the items. The others are a little ahead on all the rest."""
    wins = max(round(n_items * checks.number("share", share, 0, 1)), 1)
    top = (np.arange(n_items) < wins).astype(float)
    level = wins / n_items - checks.number("gap", gap, 0, wins / n_items)
    return _with_top(shape, top, np.full(n_items, level))


def near_copies(shape: Shape, n_items: int, wins: int = 9, losses: int = 8) -> Floats:
    """Each other arm is a copy of the top arms but for a few items, on which those have their wins and losses."""
    wins = checks.integer("wins", wins, 0, (n_items + 1) // 2)
    losses = checks.integer("losses", losses, 0, n_items // 2)
    table = np.tile(np.arange(n_items) % 2 == 0, (shape.n_arms, 1)).astype(float)
    for arm in range(shape.k, shape.n_arms):
        passed = table[arm, 0::2]
        failed = table[arm, 1::2]
        passed.put(arm * wins + np.arange(wins), 0.0, mode="wrap")
        failed.put(arm * losses + np.arange(losses), 1.0, mode="wrap")
    return table


NAMED_TABLES: dict[str, Callable[..., Floats]] = {
    "opposed": opposed,
    "rare-wins": rare_wins,
    "near-copies": near_copies,
}


def names_a_table(means: object) -> bool:
    return isinstance(means, str) and parse_spec(means)[0] in NAMED_TABLES


def named_table(spec: str, shape: Shape, n_items: int) -> Floats:
    name, parameters = parse_spec(spec)
    checks.keywords(name, NAMED_TABLES[name], parameters, skip=2)
    return NAMED_TABLES[name](shape, n_items, **parameters)


def _with_top(shape: Shape, top: Floats, other: Floats) -> Floats:
    return np.where(np.arange(shape.n_arms)[:, None] < shape.k, top, other)
