"""The wrappers that a model was trained under, as its file names them or as its spaces show them."""

from dataclasses import dataclass
from typing import Any, Literal

from gymnasium import spaces

from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import STATISTICS
from bandit_envs.questions.registry import QUESTIONS, WRAPPED_IDS, WrappedId
from bandit_envs.wrappers import ArmFeatures, GeometricBatches, ScaledFeatures, Shield, StopAction
from bandit_envs.wrappers.estimates import feature_space
from bandit_envs.wrappers.features import FlatEncoder
from bandit_envs.wrappers.stack import EitherEnv

# These say what a policy sees. Model files hold these names, so none may change its meaning: a new way gets a new name.
FEATURES = "features"  # It sees `ScaledFeatures`.
FLAT = "flat"  # It sees Gymnasium's `FlattenObservation`.
DICT = "dict"  # It sees the bare environment.
ARMS = "arms-1"  # It sees `ArmFeatures`, and its stop answers by the posterior means.
OBSERVATIONS = (FEATURES, FLAT, DICT, ARMS, *WRAPPED_IDS)  # An id stands for all that its own wrapper does.

# An episode ends by a wrapper's stop, by the budget alone, by the policy's own picks, or when a bet has won.
Answers = Literal["stop", "budget", "picks", "bet"]
_UNBOUNDED = -1e20  # Only raw means have a lower bound below this.


@dataclass(frozen=True)
class Wrapping:
    """Model files store these fields."""

    observation: str
    answers: Answers
    growth: float
    shield: bool
    horizon: int  # This is the budget in training, which scales the features of time.

    def __post_init__(self) -> None:
        if self.observation not in OBSERVATIONS:
            raise ValueError(f"there is no encoder {self.observation!r}, only {', '.join(OBSERVATIONS)}")

    @classmethod
    def of_id(cls, wrapped: WrappedId, horizon: int) -> "Wrapping":
        return cls(wrapped.env_id, "bet" if wrapped.wrapper == "Bet" else "stop", wrapped.growth, False, horizon)

    @property
    def wrapped_id(self) -> WrappedId | None:
        return WRAPPED_IDS.get(self.observation)

    @property
    def fits_any_size(self) -> bool:
        return self.observation == ARMS or self.wrapped_id is not None

    @property
    def is_proved(self) -> bool:
        return self.shield or self.answers == "bet"

    def wrap(self, env: EitherEnv) -> EitherEnv:
        """Put these wrappers around an env. With `FLAT`, the policy is left to flatten what it sees."""
        if self.wrapped_id:
            return self.wrapped_id.wrap(env)
        env = GeometricBatches(env, self.growth)
        if self.shield:
            env = Shield(env)
        elif self.answers != "picks":
            env = StopAction(env, posterior=self.observation == ARMS)
        if self.observation == FEATURES:
            return ScaledFeatures(env, horizon=self.horizon)
        return ArmFeatures(env) if self.observation == ARMS else env


def guess_wrapping(
    problem: Problem, observed: spaces.Space[Any], actions: spaces.Space[Any], *, growth: float, shield: bool
) -> Wrapping | None:
    """Return our wrappers that give these spaces, or None. A model from a user's own script does not name its own.

    `growth` and `shield` do not show in the spaces, so the user gives them.
    """
    answers = _guess_answers(problem, actions)
    encoder = answers and _guess_encoder(problem, observed, actions)
    if answers is None or encoder is None or (shield and answers != "stop"):
        return None
    return Wrapping(encoder, answers, growth=growth, shield=shield, horizon=problem.budget)


def _guess_answers(problem: Problem, actions: spaces.Space[Any]) -> Answers | None:
    endings = getattr(actions, "n", 0) - problem.n_arms
    if endings == QUESTIONS[problem.question].encoding.n_choices(problem):
        return "picks"
    return "stop" if endings == 1 else None


def _guess_encoder(problem: Problem, observed: spaces.Space[Any], actions: spaces.Space[Any]) -> str | None:
    n_parts = len(STATISTICS)
    if QUESTIONS[problem.question].encoding.several_picks:
        n_parts += 1  # The observation also has `chosen`.
    if isinstance(observed, spaces.Dict):
        shapes = [part.shape for part in observed.values()]
        return DICT if shapes == [(problem.n_arms,)] * n_parts else None
    if observed == feature_space(problem, FlatEncoder(problem, actions).features):
        return FEATURES
    if isinstance(observed, spaces.Box) and observed.shape == (n_parts * problem.n_arms,):
        return FLAT if observed.low.min() < _UNBOUNDED else None
    return None
