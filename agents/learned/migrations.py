"""All that exists only so that older model files still open.

Version 2 added set networks, with their plain weights. Version 3 added those of flat networks, so an earlier flat one
is played from its pickle.
"""

from typing import Any

from bandit_envs.questions.registry import QUESTIONS

VERSION = 3


def upgrade(description: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a model's `bandit_envs.json` as this release would have written them."""
    problem = description["problem"]
    if "fixed_budget" not in problem:  # Early models of both versions leave this to their question.
        question = QUESTIONS.get(problem["question"])
        problem = problem | {"fixed_budget": question is not None and question.default_fixed_budget}
    return description | {"version": VERSION, "problem": problem}


def falling_rate(remaining: float) -> float:
    """Return the learning rate of early models, whose pickles name this function as `recipe._falling_rate`."""
    return 3e-3 * max(remaining, 0)
