"""A Stable-Baselines3 model as an agent."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from bandit_envs.agents.agent import BuiltIn, EveryQuestion
from bandit_envs.agents.learned.interface import Interface, View, Wrapping
from bandit_envs.agents.learned.model_file import Model, load_model
from bandit_envs.agents.learned.normalization import load_statistics, saw_normalized
from bandit_envs.game.actions import ANSWERED, EXHAUSTED, PULLED, REPEATED, advance
from bandit_envs.game.guarantee import PROVED, Guarantee, Kind, heuristic
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import STATISTICS, StatArrays, Stats
from bandit_envs.inputs import checks
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers.base import draw_tie_breaks
from bandit_envs.wrappers.features import feature_space


@dataclass
class SB3(BuiltIn):
    """A trained policy, from `bandit-envs train` or from your own script. Load only files that you trust.

    A file of your own does not say whether it was trained under GeometricBatches or Shield, so give `growth` and
    `shield` if it was. `normalize` names the saved statistics of its VecNormalize. `deterministic=false` samples the
    actions.
    """

    path: str
    growth: float | None = None
    shield: bool | None = None
    deterministic: bool = True
    normalize: str | bool | None = None  # False says that it saw raw observations
    questions = EveryQuestion()
    guarantee = Guarantee("heuristic, or proved under a shield", Kind.HEURISTIC)

    def __post_init__(self) -> None:
        self.path = os.fspath(self.path) if isinstance(self.path, os.PathLike) else str(self.path)
        model = load_model(self.path)
        trained, wrapping = model.problem, model.wrapping
        if wrapping and (self.growth, self.shield) != (None, None):
            raise ValueError(f"{self.path} holds its own growth and shield, so leave them out")
        if self.normalize not in (None, False):
            if wrapping:
                raise ValueError(f"{self.path} was trained on raw observations, so leave normalize out")
            self.normalize = str(self.normalize)
            load_statistics(self.normalize, model)
        self._growth = checks.number("growth", self.growth or 0, 0, 1)
        self.claims_delta = wrapping.shield if wrapping else checks.flag("shield", self.shield or False)
        self.guarantee = PROVED if self.claims_delta else heuristic("learned for its training prior and cost")
        self.memoryless = checks.flag("deterministic", self.deterministic)
        if trained and trained.n_arms > 1:
            self.requires = {"n_arms": trained.n_arms} | ({"k": trained.k} if _takes_k(trained) else {})

    def start(self, problem: Problem, rng: Generator) -> None:
        self.reset_many(problem, [rng])

    def act(self, stats: Stats) -> Move:
        return self.act_many([0], [stats])[0]

    def reset_many(self, problem: Problem, rngs: list[Generator]) -> None:
        self.problem, self._rngs, count = problem, rngs, len(rngs)
        wrapping = self._wrapping(load_model(self.path))
        self._interface = Interface(problem, wrapping, count)
        self._interface.restart(np.arange(count), np.vstack([draw_tie_breaks(rng, 1, problem.n_arms) for rng in rngs]))
        self._counters, self._picks = np.zeros((count, 2), np.int64), np.zeros((count, problem.k), np.int64)
        self._chosen = np.zeros((count, QUESTIONS[problem.question].encoding.n_choices(problem)))
        # Without a shield it stops where its training did.
        self._horizon = problem.budget if wrapping.shield else min(problem.budget, wrapping.horizon)

    def act_many(self, places: list[int], stats: list[Stats]) -> list[Move]:
        moves: dict[int, Move | None] = dict.fromkeys(range(len(places)))
        while thinking := [each for each, move in moves.items() if move is None]:  # a pick is no move
            rows = np.array(places)[thinking]
            seen = StatArrays(*(np.array([getattr(stats[each], key) for each in thinking]) for key in STATISTICS))
            picks_itself = self._interface.wrapping.answers == "picks"
            view = self._interface.look(rows, seen, self._chosen[rows] if picks_itself else None)
            actions, sizes = self._interface.moves(view, self._outputs(view, rows))
            for row, (each, action, size) in enumerate(zip(thinking, actions.tolist(), sizes.tolist(), strict=True)):
                if picks_itself:
                    moves[each] = self._own_move(places[each], action, size, stats[each].total)
                else:
                    moves[each] = self._pull_or_stop(view, row, action, size, stats[each].total)
        return [move for move in moves.values() if move is not None]

    def _outputs(self, view: View, rows: Any) -> Any:
        from bandit_envs.agents.learned.network import scores

        model = load_model(self.path)
        policy, observations = model.policy, view.observations
        if isinstance(self.normalize, str):
            observations = load_statistics(self.normalize, model).normalize_obs(observations)
        rated = scores(policy, observations, len(rows))
        if not self.deterministic:
            rated += [self._rngs[row].gumbel(size=rated.shape[1]) for row in rows]
        uses_masks = self._interface.wrapping.shield or "maskable" in type(policy).__module__
        return np.where(view.masks | (not uses_masks), rated, -np.inf).argmax(axis=1)

    def _pull_or_stop(self, view: View, row: int, action: int, size: int, total: int) -> Move:
        if action < self.problem.n_arms and total < self._horizon:
            return Pull(action, min(size, self._horizon - total))
        if view.review.needed[row].any():
            return Pull(0)  # past the budget, which is undecided
        return Answer(QUESTIONS[self.problem.question].encoding.choice(view.review.picks[row]))

    def _own_move(self, place: int, action: int, size: int, total: int) -> Move | None:
        problem, counters, picks = self.problem, self._counters[place], self._picks[place]
        counters[0] = max(counters[0], total)
        event, units = advance(action, size, problem.n_arms, problem.budget, counters, self._chosen[place], picks)
        if event == EXHAUSTED or (event == REPEATED and self.deterministic):  # which it would do until the end
            return Pull(0, problem.budget - total + 1)
        if event == ANSWERED:
            return Answer(QUESTIONS[problem.question].encoding.choice(picks))
        return Pull(action, units) if event == PULLED else None

    def _wrapping(self, model: Model) -> Wrapping:
        problem, trained = self.problem, model.problem
        if trained is None or model.wrapping is None:
            wrapping = self._guess_wrapping(model.policy)
            if self.normalize is None and saw_normalized(model, problem, wrapping.observation):
                raise ValueError(
                    "it was trained on normalized observations, and would play badly on raw ones. Save the statistics "
                    "with VecNormalize.save and add normalize=FILE; or, if it saw raw ones, add normalize=false"
                )
            return wrapping
        if (trained.question, trained.n_arms, trained.k) != (problem.question, problem.n_arms, problem.k):
            raise ValueError(f"it was trained for {_size(trained)}, and this is {_size(problem)}; train another")
        return model.wrapping

    def _guess_wrapping(self, policy: Any) -> Wrapping:
        """From the model's spaces."""
        problem, question, space = self.problem, QUESTIONS[self.problem.question], policy.observation_space
        endings = {problem.n_arms + 1: "stop", problem.n_arms + question.encoding.n_choices(problem): "picks"}
        answers, parts = endings.get(getattr(policy.action_space, "n", 0)), 3 + question.encoding.several_picks
        if isinstance(space, spaces.Dict):
            fits = len(space) == parts and {each.shape for each in space.values()} == {(problem.n_arms,)}
            observation = "dict" if fits else None
        elif space == feature_space(problem, answers == "picks"):
            observation = "features"
        else:
            observation = "flat" if space.shape == (parts * problem.n_arms,) and space.low.min() < -1e20 else None
        if answers is None or observation is None or (self.shield and answers != "stop"):
            raise ValueError(
                f"it does not fit {_size(problem)}, bare or under this package's wrappers: it has "
                f"{policy.action_space} actions and observes {spaces.flatdim(space)} numbers"
            )
        if hasattr(policy, "lstm_actor") or not (hasattr(policy, "q_net") or hasattr(policy, "get_distribution")):
            raise ValueError(f"{type(policy).__name__} is not supported; use PPO, MaskablePPO, A2C or DQN")
        return Wrapping(observation, answers, self._growth, bool(self.shield), problem.budget)


def _takes_k(problem: Problem) -> bool:
    return problem.question in QUESTIONS and "k" in QUESTIONS[problem.question].own_arguments


def _size(problem: Problem) -> str:
    question = QUESTIONS[problem.question]
    if question.has_one_arm:
        return question.env_id
    size = f"{question.env_id} with {problem.n_arms} arms"
    return f"{size} and k = {problem.k}" if _takes_k(problem) else size
