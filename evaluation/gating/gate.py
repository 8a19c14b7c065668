"""The function that users call, for a live gate and for two tables."""

from collections.abc import Collection
from typing import Any

from bandit_envs.evaluation.gating.comparison import BASELINE, NEW, is_listed, versions_of
from bandit_envs.evaluation.gating.live import run_gate
from bandit_envs.evaluation.gating.options import GateOptions
from bandit_envs.evaluation.gating.result import GateResult
from bandit_envs.evaluation.gating.tables import judge_tables
from bandit_envs.evaluation.journal.settings import StudyOptions
from bandit_envs.evaluation.study.calls import CallOptions
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.inputs.options import check_keywords, declared, options_of, spelled_out

_FOR_CALLS = ("budget", "seed", "log", "past", "retries", *declared(CallOptions))
_FOR_READING = declared(TableArguments, without=["data", "minimize"]).keys()
_NOT_TAKEN = {"data", *declared(StudyOptions, without=[*_FOR_CALLS, *declared(GateOptions)])}


@spelled_out(GateOptions, StudyOptions, CallOptions, without=_NOT_TAKEN, passed_on=TableArguments)
def gate(new: Any, baseline: Any, **options: Any) -> GateResult:
    """Say whether a new version is no worse than a baseline whose scores are known.

    A pass is wrong only if the new mean trails the baseline's by more than `margin`, and a failure only if it does not
    trail at all. Either happens with probability at most `delta`. Given a function, the gate calls it on only as many
    items as it needs, and treats failed calls, Ctrl-C and a log as `find_best` does.

    Args:
        new: A function, plain or `async`, that is called with an item and returns the new version's score. Or that
            version's scores, in any form that `baseline` takes.
        baseline: A dict or a Series from each item to its score, or any table of one arm that `advise` reads. A
            table's items are text.
        bounds: The lowest and highest possible score. A function needs them.
        budget: The most calls to pay for. Default: one for each item.
        seed: Seeds the choice of items. Default: the log's, or a fresh one.
        log: A CSV file that keeps every call and score. If it exists, the gate goes on from it, so each new version
            needs its own.
        past: Other versions' scores on these items, as any table that `advise` reads, or a dict of `data` and its
            keywords. They steer the choice of items and are never evidence, so wrong ones cost only calls.
        **options: How to read a table, such as `reward_column` and `item_column`.

    Returns:
        The result, which is true only for a pass.

    Raises:
        ValueError: If an argument or a score is not valid, or the two versions share no item.

    Example:
        >>> from bandit_envs import gate
        >>> baseline = {number: number % 10 < 7 for number in range(1000)}
        >>> result = gate(lambda number: number % 10 < 9, baseline, bounds=(0, 1), margin=0.02, seed=0)
        >>> result.passed, result.samples < 100
        (True, True)
    """
    check_keywords(options, options_of(gate))
    given = {key: value for key, value in options.items() if value is not None}
    asked, reading = GateOptions.pick(given), TableArguments.pick(given)
    if callable(baseline):
        raise ValueError("the baseline must be known scores; to score both versions, use find_best with items")
    sides = {BASELINE: baseline} if callable(new) else {BASELINE: baseline, NEW: new}
    if all(map(is_listed, sides.values())):
        _refuse(given, _FOR_READING, "says how to read a table, and these scores come by item")
    if callable(new):
        _refuse(given, ["only_shared"] * asked.only_shared, "is for two tables; a function gets the baseline's items")
        (known,) = versions_of(sides, asked, reading)
        return run_gate(new, known, asked, {key: given[key] for key in _FOR_CALLS if key in given})
    _refuse(given, _FOR_CALLS, "is for a gate that calls a function, and these scores are all in")
    known, scored = versions_of(sides, asked, reading)
    return judge_tables(known, scored, asked)


def _refuse(given: dict[str, Any], names: Collection[str], reason: str) -> None:
    for name in given:
        if name in names:
            raise ValueError(f"{name} {reason}; leave it out")
