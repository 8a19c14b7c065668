"""What a simulated game needs from a source of rewards."""

from typing import Any, Protocol

from numpy.random import Generator
from numpy.typing import NDArray

Memory = NDArray[Any]  # what a source keeps within one episode; most keep nothing


class RewardSource(Protocol):
    """Draws from an arm with the true `mean`, whose index before any shuffle was `arm`, and which has had `pulls`.

    If the source is a NamedTuple, these methods also run compiled, on the same random stream.
    """

    def draw(self, mean: float, arm: int, pulls: int, memory: Memory, rng: Generator) -> float:
        """One reward."""

    def draw_batch(
        self, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
    ) -> tuple[float, float]:
        """The sum of `times` rewards, and the sum of their squared deviations from their own mean."""
