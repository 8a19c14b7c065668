"""The entry points of the ids that are a base id under a wrapper."""

from typing import Any

from bandit_envs.env import BanditEnv
from bandit_envs.questions.registry import WRAPPED_IDS, question_of
from bandit_envs.vector import BanditVectorEnv
from bandit_envs.wrappers.stack import EitherEnv


def make_env(env_id: str, **arguments: Any) -> EitherEnv:
    return WRAPPED_IDS[env_id].wrap(BanditEnv(question_of(env_id).name, **arguments))


def make_vector_env(env_id: str, **arguments: Any) -> EitherEnv:
    return WRAPPED_IDS[env_id].wrap(BanditVectorEnv(question_of(env_id).name, **arguments))


vars(make_env)["metadata"] = BanditEnv.metadata  # `gym.make` reads the render modes here, to add "human" and lists.
