"""Comparing agents, auditing their promises, and making real decisions with them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bandit_envs.evaluation.analysis.exact import exact_score
    from bandit_envs.evaluation.analysis.lower_bounds import lower_bound
    from bandit_envs.evaluation.analysis.results import Results, load_results
    from bandit_envs.evaluation.auditing.conformance import check_agent
    from bandit_envs.evaluation.auditing.search import audit
    from bandit_envs.evaluation.execution.replaying import replay
    from bandit_envs.evaluation.harness import AgentError, evaluate
    from bandit_envs.evaluation.live.advising import advise
    from bandit_envs.evaluation.live.find_best import find_best
    from bandit_envs.evaluation.live.study import Study
    from bandit_envs.evaluation.training import train

# Each name is imported when it is first used, so that a worker starts without pandas.
_MODULES = {
    "AgentError": "harness",
    "Results": "analysis.results",
    "Study": "live.study",
    "advise": "live.advising",
    "audit": "auditing.search",
    "check_agent": "auditing.conformance",
    "evaluate": "harness",
    "exact_score": "analysis.exact",
    "find_best": "live.find_best",
    "load_results": "analysis.results",
    "lower_bound": "analysis.lower_bounds",
    "replay": "execution.replaying",
    "train": "training",
}
__all__ = [
    "AgentError", "Results", "Study", "advise", "audit", "check_agent", "evaluate", "exact_score", "find_best",
    "load_results", "lower_bound", "replay", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
