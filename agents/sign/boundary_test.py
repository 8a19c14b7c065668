"""The random-walk sign tests of Zhao, Zhou, Sabharwal and Ermon (2016): stop when the sum crosses a boundary.

Each side takes the whole of delta, since only one of the two crossings can be an error.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer
from bandit_envs.game.comparisons import ABOVE, BELOW
from bandit_envs.game.guarantee import PROVED, PUBLISHED, heuristic
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between, one_of
from bandit_envs.inputs.options import option
from bandit_envs.stopping.boundaries import BOUNDARIES, ConfidenceRadius, radii, radius, step_from

_GUARANTEES = {
    "hoeffding": heuristic("Hoeffding's bound holds for one sample size, not for repeated looks"),
    "lil": PUBLISHED,
    "lil2": heuristic("this simplified bound does not hold for small samples"),
}
_LONG_WALK = 2**14  # From here on, pulls that cannot reach the boundary are made as one batch.


class BoundaryWalk(NamedTuple):
    radii: ConfidenceRadius
    threshold: float
    epsilon: float
    reach: float  # This is the most that one pull can bring the walk nearer to the boundary.

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        lead = seen.means[0] - self.threshold
        distance = radius(self.radii, total) - abs(lead) - self.epsilon
        if distance <= 0:
            return answer(move, ABOVE if lead > 0 else BELOW)
        if total >= _LONG_WALK and not self.radii.boundary.grid:  # The boundary only recedes, so no crossing is missed.
            return add_pull(move, 0, 0, max(int(total * distance / self.reach), 1))
        return add_pull(move, 0, 0, step_from(self.radii.boundary, total))


@dataclass
class BoundaryTest(Compiled):
    """The sign test with any `boundary`, multiplied by `scale`. A scale below 1 loses the guarantee."""

    boundary: str = option(f"The boundary: {', '.join(BOUNDARIES)}.", "ah", one_of(*BOUNDARIES))
    scale: float = option("A factor on the boundary.", 1.0, between(0, strict=True))
    questions = ("sign",)
    memoryless = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.guarantee = _GUARANTEES.get(self.boundary, PROVED)
        if self.scale < 1:
            self.guarantee = heuristic("a boundary scaled below 1 loses its guarantee")

    def build(self, problem: Problem, rng: Generator) -> BoundaryWalk:
        boundary = BOUNDARIES[self.boundary](problem.delta)
        longest_step = math.inf
        if problem.bounds is not None:
            longest_step = max(abs(end - problem.threshold) for end in problem.bounds)
        return BoundaryWalk(
            radii=radii(boundary, 2 * known_sigma(problem) * self.scale),
            threshold=problem.threshold,
            epsilon=problem.epsilon,
            reach=longest_step + problem.epsilon,
        )


@dataclass
class AHTest(BoundaryTest):
    """The sign test on the adaptive Hoeffding boundary, checked after every pull."""

    boundary: str = field(default="ah", init=False)


@dataclass
class ESAHTest(BoundaryTest):
    """The sign test on the sparse AH boundary, checked whenever the sample has grown by 5%."""

    boundary: str = field(default="esah", init=False)
