"""What a policy sees and what its outputs mean: the wrappers' rules, for many episodes at once."""

import dataclasses
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from bandit_envs.agents.learned.encoders import ENCODERS, Observations, Visible
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import Review, proved_rule
from bandit_envs.wrappers.batches import batch_sizes
from bandit_envs.wrappers.features import actions_by_place
from bandit_envs.wrappers.stopping import shield_masks, shielded

# How an episode ends: by the action of StopAction or Shield, by the budget alone, or by the policy's own picks.
Answers = Literal["stop", "budget", "picks"]


@dataclass(frozen=True)
class Wrapping:
    """The wrappers that a model was trained under. Model files store these fields."""

    observation: str  # the name of an encoder
    answers: Answers
    growth: float
    shield: bool
    horizon: int  # the budget in training, which scales the features of time

    def __post_init__(self) -> None:
        if self.observation not in ENCODERS:
            raise ValueError(f"there is no encoder {self.observation!r}, only {', '.join(ENCODERS)}")


class View(NamedTuple):
    """What a policy has to choose from, with a row for each episode."""

    seen: StatArrays
    observations: Observations
    masks: Bools  # which of the policy's outputs are useful
    actions: Ints  # the action that each output stands for
    review: Review


class Interface:
    """Stands between a policy and `count` episodes."""

    def __init__(self, problem: Problem, wrapping: Wrapping, count: int) -> None:
        self.problem = problem
        self.wrapping = wrapping
        self._question = QUESTIONS[problem.question]
        self._encode = ENCODERS[wrapping.observation]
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
        """`chosen` is for a policy that makes its own picks."""
        problem = self.problem
        tie_breaks = self._tie_breaks[rows]
        if self._rule:
            review = self._rule.review(rows, seen, tie_breaks)
            masks = shield_masks(seen.counts, review)
        else:
            leaders = self._question.leaders(problem, seen.counts, seen.means, tie_breaks)
            review = Review(leaders, np.zeros(tie_breaks.shape, bool))
            masks = np.ones((len(rows), self.n_actions), bool)
        if chosen is not None:
            masks[:, : problem.n_arms] = seen.counts.sum(axis=1, keepdims=True) < problem.budget
            masks[:, problem.n_arms :] = chosen == 0
        visible = Visible(seen, tie_breaks, review if self._rule else None, chosen)
        observations, order = self._encode(self._as_trained, visible)
        if order is None:
            actions = np.indices(masks.shape)[1]
        else:
            actions = actions_by_place(problem, seen, order, self.n_actions)
            masks = np.take_along_axis(masks, actions, axis=1)
        return View(seen, observations, masks, actions, review)

    def moves(self, view: View, outputs: Ints) -> tuple[Ints, Ints]:
        """The action that each output stands for and, if it is a pull, the size of its batch."""
        rows = np.arange(len(outputs))
        counts = view.seen.counts
        actions = shielded(view.actions[rows, outputs], counts, view.review)
        arms = np.minimum(actions, self.problem.n_arms - 1)
        return actions, batch_sizes(counts[rows, arms], self.wrapping.growth)
