"""A reward source draws rewards, and a reward family says what proofs may assume of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from numpy.random import Generator
from numpy.typing import NDArray

from bandit_envs.arrays import Floats
from bandit_envs.game.guarantee import Assumption, Guarantee, Kind
from bandit_envs.game.problem import Problem, known_features, known_sigma
from bandit_envs.game.refusals import UnmetAssumption

Memory = NDArray[Any]  # A source keeps this within one episode. Most keep nothing.
Bounds = tuple[float, float]


class RewardSource(Protocol):
    """A source draws from an arm with the true `mean`, whose index before any shuffle was `arm`, and which has had
    `pulls`.

    If the source is a NamedTuple, these methods also run compiled, on the same random stream.
    """

    def draw(self, mean: float, arm: int, pulls: int, memory: Memory, rng: Generator) -> float:
        """Return one reward."""

    def draw_batch(
        self, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
    ) -> tuple[float, float]:
        """Return the sum of `times` rewards, and the sum of their squared deviations from their own mean."""


class Family:
    """The defaults claim nothing, so a new family is refused by every proof until it says otherwise."""

    name: ClassVar[str]  # This is the value of `Problem.family`.
    is_sub_gaussian: ClassVar[bool] = False  # If so, `Problem.sigma` is the scale.
    is_binary: ClassVar[bool] = False  # This says whether every reward is one of the two bounds.
    # Where a sigma is told, the Gaussian family also stands for any sub-Gaussian noise.
    is_gaussian: ClassVar[bool] = False
    # This says where means can lie, if the rewards have no bounds but not all can occur.
    support: ClassVar[Bounds | None] = None
    default_threshold: ClassVar[float] = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return _registered, (type(self),)  # A worker process thereby learns of a family from outside this package.


class Noise(NamedTuple):
    """This is what is known about the rewards."""

    family: Family
    sigma: float
    bounds: Bounds | None
    is_told: bool = True  # If agents are not told it, sigma is only a scale for the game's own arithmetic.
    deviations: Floats | None = None  # Gaussian arms have these where their deviations are not simply sigma.

    @property
    def support(self) -> Bounds | None:
        return self.bounds or self.family.support


class Rewards(NamedTuple):
    """This joins a source of rewards to what is known about it."""

    source: RewardSource
    noise: Noise
    # This is False if only the source's tails are known to be the family's, as for a simulator.
    follows_family: bool = True
    # It is called with (rng, episodes, n_arms), and returns a row for each episode.
    new_memory: Callable[[Generator, int, int], Memory] | None = None

    @property
    def compiles(self) -> bool:
        return isinstance(self.source, tuple)


class Distribution(Family, ABC):
    """The argument `distribution` can name such a family, since an arm's mean is enough to draw from it."""

    @abstractmethod
    def rewards(self, sigma: float | None, bounds: Bounds | None) -> Rewards:
        """Return the rewards for the user's `sigma` and `bounds`, and refuse any that contradict the family."""


class ExponentialFamily(Distribution):
    """The likelihood of such a distribution is known, which lower bounds and posteriors need."""

    is_location_family: ClassVar[bool] = False  # This says whether a change of the mean only shifts the rewards.

    @abstractmethod
    def divergence(self, means: Floats, others: Floats | float, sigma: float) -> Floats:
        """Return the Kullback-Leibler divergence of arms with `means` from arms with `others`."""

    @abstractmethod
    def variance(self, means: Floats, sigma: float) -> Floats | float:
        """Return the variance of one reward."""

    @abstractmethod
    def best_arm_times(self, means: Floats, sigma: float, prices: Floats) -> Floats:
        """Return each arm's part of the characteristic time T* of Garivier and Kaufmann (2016), for means with one
        best. The parts are those that cost the least at these prices.
        """

    @abstractmethod
    def log_likelihood(self, means: Floats, sigma: float) -> tuple[Floats, Floats]:
        """Return the slope and the intercept of each mean's log likelihood, as a function of one reward."""


FAMILIES: dict[str, Family] = {}
FamilyClass = TypeVar("FamilyClass", bound=type[Family])


def register_family(kind: FamilyClass) -> FamilyClass:
    FAMILIES[kind.name] = kind()
    return kind


def distributions() -> dict[str, Distribution]:
    return {name: family for name, family in FAMILIES.items() if isinstance(family, Distribution)}


def check_assumptions(guarantee: Guarantee, problem: Problem) -> None:
    """Refuse a promise whose proof does not cover this problem's rewards."""
    if guarantee.kind not in (Kind.HEURISTIC, Kind.NONE):
        problem.design.check_covered(guarantee.assumptions, "its guarantee")
    for assumption in sorted(guarantee.assumptions - {Assumption.SHARED_ITEMS}):
        _CHECKS[assumption](problem)


def is_surely_gaussian(problem: Problem) -> bool:
    return FAMILIES[problem.family].is_gaussian and problem.sigma is None


def _check_sub_gaussian(problem: Problem) -> None:
    known_sigma(problem)
    if not FAMILIES[problem.family].is_sub_gaussian:
        raise _other_rewards(Assumption.SUB_GAUSSIAN, problem)


def _check_bounded(problem: Problem) -> None:
    if problem.bounds is None:
        raise _other_rewards(Assumption.BOUNDED, problem)


def _check_gaussian(problem: Problem) -> None:
    if not is_surely_gaussian(problem):
        raise UnmetAssumption("its guarantee needs Gaussian rewards, which only deviations without a sigma promise")


def _other_rewards(needed: Assumption, problem: Problem) -> UnmetAssumption:
    return UnmetAssumption(
        f"its guarantee needs {needed.value}, and these rewards are {problem.family}; "
        "only agents that claim no proof can play them"
    )


_CHECKS: dict[Assumption, Callable[[Problem], object]] = {
    Assumption.SUB_GAUSSIAN: _check_sub_gaussian,
    Assumption.BOUNDED: _check_bounded,
    Assumption.GAUSSIAN: _check_gaussian,
    Assumption.LINEAR: known_features,
}


def _registered(kind: type[Family]) -> Family:
    return FAMILIES[register_family(kind).name]
