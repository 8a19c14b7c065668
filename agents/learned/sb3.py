"""The agent `sb3`: it loads a Stable-Baselines3 model, checks that it fits, and names its wrappers."""

from dataclasses import dataclass, replace

from gymnasium import spaces
from numpy.random import Generator

from bandit_envs.agents.learned.model_file import Model, checked_path, describe_model, load_model
from bandit_envs.agents.learned.normalization import load_statistics, saw_normalized
from bandit_envs.agents.learned.wrapping import Wrapping, guess_wrapping
from bandit_envs.agents.policies.agent import LEARNED, PolicyAgent, PolicyCaller
from bandit_envs.agents.policies.stand_ins import Exchange
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.problem import Problem
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import REQUIRED, option, switch
from bandit_envs.questions.registry import QUESTIONS


@dataclass
class SB3(PolicyAgent):
    """A trained policy, from `bandit-envs train` or from your own script. Load only files that you trust.

    A file of your own does not say whether it was trained under GeometricBatches or Shield, so give `growth` and
    `shield` if it was.
    """

    path: str = option("The model's file.", REQUIRED, checked_path)
    growth: float | None = option("The growth of the GeometricBatches that it was trained under.", None, between(0, 1))
    shield: bool | None = switch("Whether it was trained under a Shield.", None)
    deterministic: bool = switch("Whether it takes the best action. Otherwise it samples one.", True)
    normalize: str | bool | None = option("The file of its VecNormalize, or false if it saw raw observations.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._ours = ours = describe_model(self.path)
        if ours and ours.weights:
            raise ValueError(f"{self.path} holds a set network; play it with learned,path={self.path}")
        model = load_model(self.path)
        from bandit_envs.agents.learned import network

        if ours and (self.growth, self.shield) != (None, None):
            raise ValueError(f"{self.path} holds its own growth and shield, so leave them out")
        if self.normalize not in (None, False):
            if ours:
                raise ValueError(f"{self.path} was trained on raw observations, so leave normalize out")
            self.normalize = str(self.normalize)
            load_statistics(self.normalize, model)
        self.claims_delta = ours.wrapping.shield if ours else bool(self.shield)
        self.guarantee = PROVED if self.claims_delta else LEARNED
        self._is_recurrent = network.is_recurrent(model.policy)
        self.memoryless = self.deterministic and not self._is_recurrent
        if ours and ours.problem.n_arms > 1:
            self.requires = {"n_arms": ours.problem.n_arms}
            if _takes_k(ours.problem):
                self.requires["k"] = ours.problem.k

    def reset_many(self, problem: Problem, rngs: list[Generator]) -> None:
        from bandit_envs.agents.learned import network

        self.problem = problem
        wrapping = self._wrapping()
        statistics_path = self.normalize if isinstance(self.normalize, str) else None
        policy = network.NetworkPolicy(self.path, statistics_path, wrapping, self.deterministic)
        caller = PolicyCaller(
            policy.act_with_state if self._is_recurrent else policy.act, rngs, recurrent=self._is_recurrent
        )
        # Without a shield it stops where its training did.
        shown = problem if wrapping.shield else replace(problem, budget=min(problem.budget, wrapping.horizon))
        self.start_episodes(caller, wrapping.wrap, Exchange(shown, len(rngs), problem.budget), rngs)

    def _wrapping(self) -> Wrapping:
        problem = self.problem
        if self._ours is None:
            return self._guessed_wrapping(load_model(self.path))
        trained = self._ours.problem
        if (trained.question, trained.n_arms, trained.k) != (problem.question, problem.n_arms, problem.k):
            raise ValueError(f"it was trained for {_size(trained)}, and this is {_size(problem)}; train another")
        return self._ours.wrapping

    def _guessed_wrapping(self, model: Model) -> Wrapping:
        from bandit_envs.agents.learned import network

        policy = model.policy
        wrapping = guess_wrapping(
            self.problem,
            policy.observation_space,
            policy.action_space,
            growth=self.growth or 0.0,
            shield=bool(self.shield),
        )
        if wrapping is None:
            raise ValueError(
                f"it does not fit {_size(self.problem)}, bare or under this package's wrappers: it has "
                f"{policy.action_space} actions and observes {spaces.flatdim(policy.observation_space)} numbers. "
                "For other wrappers, use from_policy"
            )
        if not network.is_supported(policy):
            raise ValueError(f"{type(policy).__name__} is not supported; use from_policy")
        if self.normalize is None and saw_normalized(model, self.problem, wrapping.observation):
            raise ValueError(
                "it was trained on normalized observations, and would play badly on raw ones. Save the statistics "
                "with VecNormalize.save and add normalize=FILE; or, if it saw raw ones, add normalize=false"
            )
        return wrapping


def _takes_k(problem: Problem) -> bool:
    return problem.question in QUESTIONS and QUESTIONS[problem.question].takes("k")


def _size(problem: Problem) -> str:
    question = QUESTIONS[problem.question]
    if question.has_one_arm:
        return question.env_id
    size = f"{question.env_id} with {problem.n_arms} arms"
    return f"{size} and k = {problem.k}" if _takes_k(problem) else size
