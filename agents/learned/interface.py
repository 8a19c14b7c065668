"""What a network sees and what its actions mean: the wrappers' rules, for many episodes at once."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import STATISTICS, StatArrays
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import Review, proved_rule
from bandit_envs.wrappers.batches import batch_sizes
from bandit_envs.wrappers.features import actions_by_place, features
from bandit_envs.wrappers.stopping import shield_masks, shielded


@dataclass(frozen=True)
class Wrapping:
    """The wrappers that a model was trained under."""

    observation: str  # "features" for ScaledFeatures, "flat" for Gymnasium's FlattenObservation, or "dict"
    answers: str  # "stop" for StopAction or Shield, "budget" if the budget alone stops it, or "picks"
    growth: float
    shield: bool
    horizon: int  # the budget in training, which scales the features of time


class View(NamedTuple):
    seen: StatArrays
    observations: Any
    masks: Bools
    actions: Ints  # for each row and each of the network's outputs, the action that it stands for
    review: Review


class Interface:
    def __init__(self, problem: Problem, wrapping: Wrapping, count: int) -> None:
        self.problem, self.wrapping, self._question = problem, wrapping, QUESTIONS[problem.question]
        self._as_trained = dataclasses.replace(problem, budget=wrapping.horizon)
        endings = {"stop": 1, "budget": 0, "picks": self._question.encoding.n_choices(problem)}
        self.n_actions = problem.n_arms + endings[wrapping.answers]
        self._rule = proved_rule(problem, count) if wrapping.shield else None
        self._tie_breaks = np.zeros((count, problem.n_arms))

    def restart(self, rows: Ints, tie_breaks: Floats) -> None:
        self._tie_breaks[rows] = tie_breaks
        if self._rule:
            self._rule.restart(rows)

    def look(self, rows: Ints, seen: StatArrays, chosen: Floats | None = None) -> View:
        """`chosen` is for a network that makes its own picks."""
        problem, tie_breaks = self.problem, self._tie_breaks[rows]
        if self._rule:
            review = self._rule.review(rows, seen, tie_breaks)
            masks = shield_masks(seen.counts, review)
        else:
            leaders = self._question.leaders(problem, seen.counts, seen.means, tie_breaks)
            review, masks = (
                Review(leaders, np.zeros(tie_breaks.shape, bool)),
                np.ones((len(rows), self.n_actions), bool),
            )
        if chosen is not None:
            masks[:, : problem.n_arms] = seen.counts.sum(axis=1, keepdims=True) < problem.budget
            masks[:, problem.n_arms :] = chosen == 0
        if self.wrapping.observation != "features":
            return View(seen, self._raw(seen, chosen), masks, np.indices(masks.shape)[1], review)
        observations, order = features(self._as_trained, seen, tie_breaks, review if self._rule else None, chosen)
        actions = actions_by_place(problem, seen, order, self.n_actions)
        return View(seen, observations, np.take_along_axis(masks, actions, axis=1), actions, review)

    def moves(self, view: View, outputs: Ints) -> tuple[Ints, Ints]:
        """The action that each output stands for and, if it is a pull, the size of its batch."""
        rows, counts = np.arange(len(outputs)), view.seen.counts
        actions = shielded(view.actions[rows, outputs], counts, view.review)
        return actions, batch_sizes(counts[rows, np.minimum(actions, self.problem.n_arms - 1)], self.wrapping.growth)

    def _raw(self, seen: StatArrays, chosen: Floats | None) -> Any:
        parts = {key: getattr(seen, key).astype(float) for key in STATISTICS}
        if self._question.encoding.several_picks:
            parts["chosen"] = np.zeros(seen.means.shape) if chosen is None else chosen
        return parts if self.wrapping.observation == "dict" else np.hstack([parts[key] for key in sorted(parts)])
