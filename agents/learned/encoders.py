"""How a policy sees the statistics. Model files name their encoder, so none may change: a new way gets a new name."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import STATISTICS, StatArrays
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import Review
from bandit_envs.wrappers.features import features

Observations = NDArray[Any] | dict[str, NDArray[Any]]  # a row for each episode


class Visible(NamedTuple):
    """All that an encoder may show, with a row for each episode."""

    seen: StatArrays
    tie_breaks: Floats
    review: Review | None  # the shield's, if there is one
    chosen: Floats | None  # the picks so far, if the policy makes its own


class Encoded(NamedTuple):
    observations: Observations
    order: Ints | None = None  # the arm at each place, if the arms are not in their own order


Encoder = Callable[[Problem, Visible], Encoded]


def as_features(problem: Problem, visible: Visible) -> Encoded:
    """As under `ScaledFeatures`."""
    observations, order = features(problem, visible.seen, visible.tie_breaks, visible.review, visible.chosen)
    return Encoded(observations, order)


def as_flat(problem: Problem, visible: Visible) -> Encoded:
    """As under Gymnasium's `FlattenObservation`, which sorts the keys."""
    parts = _parts(problem, visible)
    return Encoded(np.hstack([parts[key] for key in sorted(parts)]))


def as_dict(problem: Problem, visible: Visible) -> Encoded:
    """As the bare environment shows them."""
    return Encoded(_parts(problem, visible))


FEATURES = "features"
FLAT = "flat"
DICT = "dict"
ENCODERS: dict[str, Encoder] = {FEATURES: as_features, FLAT: as_flat, DICT: as_dict}


def _parts(problem: Problem, visible: Visible) -> dict[str, Floats]:
    parts = {key: getattr(visible.seen, key).astype(float) for key in STATISTICS}
    if QUESTIONS[problem.question].encoding.several_picks:
        chosen = np.zeros(visible.seen.means.shape) if visible.chosen is None else visible.chosen
        parts["chosen"] = chosen[:, : problem.n_arms]
    return parts
