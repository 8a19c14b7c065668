"""What the game needs from a source of rewards."""

from typing import NamedTuple, Protocol

from numpy.random import Generator


class RewardSource(Protocol):
    """Draws the rewards of an arm with the true `mean`, whose index before any shuffle was `source`.

    If the sampler is a NamedTuple, these methods also run compiled, on the same random stream.
    """

    def draw(self, mean: float, source: int, rng: Generator) -> float:
        """One reward."""

    def draw_batch(self, mean: float, source: int, times: int, rng: Generator) -> tuple[float, float]:
        """The sum of `times` rewards, and the sum of their squared deviations from their own mean."""


class Noise(NamedTuple):
    """A sampler, and what agents are told about it."""

    reward_source: RewardSource
    family: str
    sigma: float
    bounds: tuple[float, float] | None
