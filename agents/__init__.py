"""Agents behind one protocol. `bandit-envs list` names the built-in ones."""

from bandit_envs.agents import boundaries
from bandit_envs.agents.agent import Agent
from bandit_envs.agents.policies.agent import from_policy
from bandit_envs.agents.registry import make_agent
from bandit_envs.agents.runtime.policy import Policy, as_policy
from bandit_envs.agents.runtime.with_stopping import with_stopping
from bandit_envs.game.guarantee import Guarantee

__all__ = ["Agent", "Guarantee", "Policy", "as_policy", "boundaries", "from_policy", "make_agent", "with_stopping"]
