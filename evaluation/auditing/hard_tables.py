"""The tables on which tests of shared items fail. In each, one wrong pick is an error, but only just."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from bandit_envs.inputs import checks
from bandit_envs.questions.question import Question

N_ITEMS = 200  # A race on a near tie pays for most of the table, so more would leave time for few episodes.
_TINY_LEAD = 1e-4  # No test resolves this lead. It is for tables whose scores need not be 0 or 1.
_RARE = 0.02  # The top arms have their rare wins on this share of the items.
_SLACK = 0.02
_LOSSES = 8  # A near copy beats the top arms on this many items.


def _whole_items(n_items: int, slack: float) -> int:
    """Return the fewest items by which a lead is more than the slack."""
    return min(math.floor(round(slack * n_items, 6)) + 1, n_items)


def _one_item_behind(n_items: int, slack: float) -> str:
    lead = _whole_items(n_items, slack)
    low = (n_items - lead) // 2
    return f"two-level,high={(low + lead) / n_items:.10g},low={low / n_items:.10g}"


def _on_the_line(n_items: int, slack: float) -> str:
    """The rivals trail by as many items as the slack allows."""
    return _one_item_behind(n_items, slack - 1 / n_items)


def _opposed(n_items: int, slack: float) -> str:
    return f"opposed,gap={min(slack + _TINY_LEAD, 1):.10g}"


def _rare_wins(n_items: int, slack: float) -> str:
    wins = min(math.ceil(round((slack + _RARE) * n_items, 6)), n_items)
    return f"rare-wins,gap={min(slack + _TINY_LEAD, 1):.10g},share={wins / n_items:.10g}"


def _near_copies(n_items: int, slack: float) -> str:
    lead = _whole_items(n_items, slack)
    wins = min(_LOSSES + lead, (n_items + 1) // 2)
    return f"near-copies,wins={wins},losses={max(wins - lead, 0)}"


class _Table(NamedTuple):
    means: Callable[[int, float], str]  # It takes the number of items, and the largest lead that an answer may miss.
    rivals: int  # This many arms lie outside the answer.
    epsilon: float = 0.0
    delta: float = 0.05


_TABLES = (
    _Table(_one_item_behind, rivals=1),
    _Table(_one_item_behind, rivals=1, delta=0.2),
    _Table(_one_item_behind, rivals=49),
    _Table(_opposed, rivals=1),
    _Table(_opposed, rivals=1, delta=0.01),
    _Table(_rare_wins, rivals=1),
    _Table(_near_copies, rivals=9),
    _Table(_one_item_behind, rivals=19, epsilon=0.05),
    _Table(_rare_wins, rivals=1, epsilon=0.01),
)
_CHEAP_AND_GOOD = (_Table(_on_the_line, rivals=1, epsilon=0.05), _Table(_on_the_line, rivals=9, epsilon=0.1, delta=0.2))


def hard_tables(question: Question, held: dict[str, Any]) -> list[dict[str, Any]]:
    if not question.takes("slack"):
        return [_arguments(question, table, held) for table in _TABLES]
    # The top arm is the dearest, and its rivals are just short of acceptable, or just good.
    held = {"slack": _SLACK} | held
    tables = [_arguments(question, table, held, checks.number("slack", held["slack"], 0)) for table in _TABLES]
    tables += [_arguments(question, table, held) for table in _CHEAP_AND_GOOD]
    return [{"prices": list(range(table["n_arms"], 0, -1))} | table for table in tables]


def _arguments(question: Question, table: _Table, held: dict[str, Any], further: float = 0.0) -> dict[str, Any]:
    n_items = checks.integer("n_items", held.get("n_items", N_ITEMS), 1)
    epsilon = checks.number("epsilon", held.get("epsilon", table.epsilon), 0)
    sizes = _sizes(question, table, held)
    slack = sizes.get("k", 1) * epsilon + further  # The regret is a mean over the picks.
    arguments = {"means": table.means(n_items, slack), **sizes, "n_items": n_items, "delta": table.delta}
    if epsilon:
        arguments["epsilon"] = epsilon
    return arguments | held


def _sizes(question: Question, table: _Table, held: dict[str, Any]) -> dict[str, int]:
    if not question.takes("k"):
        return {"n_arms": 1 + table.rivals}
    k = max(table.rivals // 10, 2)
    if "n_arms" in held:
        k = min(k, max(checks.integer("n_arms", held["n_arms"], 1) - 1, 1))
    k = checks.integer("k", held.get("k", k), 1)
    return {"n_arms": k + table.rivals, "k": k}
