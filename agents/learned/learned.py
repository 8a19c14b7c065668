"""The agent `learned`: any model from `train`, played from its plain weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from numpy.random import Generator

from bandit_envs.agents.agent import Playable, is_asked
from bandit_envs.agents.learned.model_file import Description, checked_path, describe_model
from bandit_envs.agents.learned.network_policy import NetworkPolicy
from bandit_envs.agents.learned.set_network import Weights
from bandit_envs.agents.learned.set_player import SetPlayer
from bandit_envs.agents.learned.wrapping import ARMS
from bandit_envs.agents.policies.agent import LEARNED, PolicyAgent, PolicyCaller
from bandit_envs.agents.policies.stand_ins import Exchange
from bandit_envs.game.design import IndependentArms
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.moves import Move
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import Stats
from bandit_envs.inputs.options import REQUIRED, option
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers.arm_features import horizon_of


@dataclass
class Learned(PolicyAgent):
    """A model from `bandit-envs train`. It needs neither torch nor a pickle, and a set network plays any size."""

    path: str = option("The model's file.", REQUIRED, checked_path)
    _is_recurrent = False
    _set_player = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._ours = ours = describe_model(self.path)
        self._wrapping = ours.wrapping if ours else None  # A user's own model may show it only by its spaces.
        self.claims_delta = False
        self.memoryless = True
        self._open()
        if self._wrapping:
            self.claims_delta = self._wrapping.is_proved
            self.memoryless &= self._wrapping.answers != "bet"  # A wealth depends on the order of the rewards.
        self.guarantee = PROVED if self.claims_delta else LEARNED
        if ours and not ours.wrapping.fits_any_size and ours.problem.n_arms > 1:
            self.requires = {"n_arms": ours.problem.n_arms}
            if _takes_k(ours.problem):
                self.requires["k"] = ours.problem.k

    def reset_many(self, problem: Problem, rngs: list[Generator]) -> None:
        self.problem = problem
        self.check_id(QUESTIONS[problem.question].env_id)
        policy = self._policy()
        wrapping = policy.wrapping
        self._set_player = None
        is_plain_play = self._ours and policy.deterministic and isinstance(problem.design, IndependentArms)
        if is_plain_play and isinstance(policy.weights, Weights):
            self._set_player = SetPlayer(policy.weights, wrapping, problem, rngs)
            self.guarantee = self._set_player.guarantee
            return
        act = policy.act_with_state if self._is_recurrent else policy.act
        caller = PolicyCaller(act, rngs, recurrent=self._is_recurrent)
        # Unless its wrapper decides that, it stops where its training did, or would have at this size.
        horizon = horizon_of(problem) if self._ours and wrapping.observation == ARMS else wrapping.horizon
        is_uncut = wrapping.shield or wrapping.wrapped_id
        shown = problem if is_uncut else replace(problem, budget=min(problem.budget, horizon))
        self.start_episodes(caller, wrapping.wrap, Exchange(shown, len(rngs), problem.budget), rngs)

    def check_id(self, env_id: str) -> None:
        """A model from an id with a wrapper plays only that id and its base id. Others play the game behind any."""
        own = self._wrapping.wrapped_id if self._wrapping else None
        if own and env_id not in (own.env_id, own.base_id):
            raise Refusal(f"it was trained on {own.env_id}, and this is {env_id}; play it on that id, or train another")

    def act(self, stats: Stats) -> Move:
        return self._set_player.act(stats) if self._set_player else super().act(stats)

    def play_many(self, games: Sequence[Playable]) -> None:
        if self._set_player:
            self._set_player.play_many(games)
        else:
            super().play_many(games)

    def _open(self) -> None:
        """Refuse a file that this agent cannot play on any problem."""
        if self._ours is None or self._ours.weights is None:
            raise ValueError(
                f"only a pickle holds the network of {self.path}, and learned runs none; if you trust the file, play "
                "it with sb3"
            )

    def _policy(self) -> NetworkPolicy:
        """Return the policy for the current problem, or refuse that problem."""
        assert self._ours is not None
        _check_fit(self._ours, self.problem)
        return NetworkPolicy(self.path, self._ours.wrapping, self._ours.weights)


def _check_fit(model: Description, problem: Problem) -> None:
    trained = model.problem
    if not model.wrapping.fits_any_size:
        if (trained.question, trained.n_arms, trained.k) != (problem.question, problem.n_arms, problem.k):
            raise Refusal(f"it was trained for {size_of(trained)}, and this is {size_of(problem)}; train another")
    elif not is_asked((trained.question,), problem):
        ours, theirs = (QUESTIONS[each.question].env_id for each in (trained, problem))
        raise Refusal(f"it was trained for {ours}, and this is {theirs}; train another")
    elif model.wrapping.answers == "budget" and not problem.fixed_budget:
        raise Refusal("it was trained to spend a fixed budget, and cannot stop; train one at a cost or with --shield")


def _takes_k(problem: Problem) -> bool:
    return problem.question in QUESTIONS and QUESTIONS[problem.question].takes("k")


def size_of(problem: Problem) -> str:
    question = QUESTIONS[problem.question]
    if question.has_one_arm:
        return question.env_id
    size = f"{question.env_id} with {problem.n_arms} arms"
    return f"{size} and k = {problem.k}" if _takes_k(problem) else size
