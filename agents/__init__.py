"""Agents behind one protocol. `bandit-envs list` names the built-in ones.

Each built-in agent's class can be imported from here too: `OptMAI(beta=0.9)` plays as `optmai,beta=0.9`.
"""

from typing import Any

from bandit_envs.agents import boundaries, registry
from bandit_envs.agents.agent import Agent
from bandit_envs.agents.policies.agent import from_policy
from bandit_envs.agents.registry import make_agent
from bandit_envs.agents.runtime.policy import Policy, as_policy
from bandit_envs.agents.runtime.user_sampler import compiled
from bandit_envs.agents.runtime.with_stopping import with_stopping
from bandit_envs.game.guarantee import Guarantee

__all__ = [
    "Agent",
    "Guarantee",
    "Policy",
    "as_policy",
    "boundaries",
    "compiled",
    "from_policy",
    "make_agent",
    "with_stopping",
]


def __getattr__(name: str) -> Any:
    """Import a built-in agent's class only when it is first used."""
    classes = registry.built_in_classes()
    if name not in classes:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return registry.built_in(classes[name])


def __dir__() -> list[str]:
    return [*__all__, *registry.built_in_classes()]
