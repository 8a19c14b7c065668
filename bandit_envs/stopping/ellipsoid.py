"""The best of linear arms is proved by a confidence ellipsoid for theta, which holds under any sampling."""

import math

import numpy as np

from bandit_envs.arms.linear import span_of
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import PROVED_LINEAR
from bandit_envs.game.problem import Problem, known_features, known_sigma
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.rule import Review, StoppingRule

_PRIOR_PULLS = 100  # The mixture's precision counts this many pulls of each point of the basis.
_SINGULAR = 1e-12  # A matrix is singular if its least eigenvalue is at most this share of its largest.
_RIVALS_SERVED = 10  # For each of this many closest rivals, the most telling arm is marked as needed.


class EllipsoidRule(StoppingRule):
    guarantee = PROVED_LINEAR

    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        super().__init__(problem, episodes, late=late)
        if late:
            raise UnmetAssumption("the ellipsoid does not hold at counts that depend on rewards not yet seen")
        self.span = span_of(known_features(problem))
        self._points = self.span.points[self.span.point_of]  # This has a row for each arm.
        self._sigma = known_sigma(problem)
        self._plain_level: float | None = None

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        review = Review(np.zeros((len(rows), 1), np.int64), np.zeros(seen.counts.shape, bool))
        if len(self.span.arms) > 1:
            for place, (counts, means) in enumerate(zip(seen.counts, seen.means, strict=True)):
                leader, needed = self._leader_and_needed(counts, means, tie_breaks[place, self.span.arms])
                review.picks[place] = self.span.arms[leader]
                review.needed[place, self.span.arms[needed]] = True
        return review

    def use_plain_ratio(self, level: float) -> None:
        self._plain_level = level

    def _squared_radii(self, eigenvalues: Floats) -> Floats:
        """Return the ellipsoid's squared radii along each eigenvector of the Gram matrix, for a sigma of 1."""
        if self._plain_level is not None:
            return 2 * self._plain_level / eigenvalues
        level = np.log1p(eigenvalues / _PRIOR_PULLS).sum() - 2 * math.log(self.problem.delta)
        radii: Floats = level * (eigenvalues + _PRIOR_PULLS) / eigenvalues**2
        return radii

    def _leader_and_needed(self, counts: Ints, means: Floats, tie_breaks: Floats) -> tuple[int, Ints]:
        """Return the leader and the points to pull next, as indices into `span.points`."""
        span = self.span
        weighted = self._points.T * counts
        eigenvalues, eigenvectors = np.linalg.eigh(weighted @ self._points)
        if eigenvalues[0] <= _SINGULAR * eigenvalues[-1]:
            of_basis = counts[span.arms[span.basis]]
            return int(tie_breaks.argmin()), span.basis[of_basis == of_basis.min()]
        rotated = span.points @ eigenvectors
        solver = (eigenvectors / eigenvalues) @ eigenvectors.T @ weighted
        theta = solver @ means
        # A second pass on the residuals keeps the digits of means far from 0.
        theta += solver @ (means - self._points @ theta)
        fitted = span.points @ theta
        leader = int(np.lexsort((tie_breaks, -fitted))[0])
        differences = rotated[leader] - rotated
        widths = self._sigma * np.sqrt(differences**2 @ self._squared_radii(eigenvalues))
        overlaps = widths - (fitted[leader] - fitted + self.problem.epsilon)
        closest = np.argsort(-overlaps)[:_RIVALS_SERVED]
        rivals = closest[overlaps[closest] > 0]
        solved = rotated / eigenvalues
        gains = (differences[rivals] @ solved.T) ** 2 / (1 + (solved * rotated).sum(axis=1))
        return leader, gains.argmax(axis=1)
