"""Advice on the observations so far. Its rule holds however the arms were chosen and however often one looks."""

import os
import warnings
from pathlib import Path
from typing import Any, Unpack

from bandit_envs.arms.stated import checked_noise
from bandit_envs.evaluation.live.advice import Advice
from bandit_envs.evaluation.live.advice_draft import AdviceDraft
from bandit_envs.evaluation.live.grid_advice import draft_from_grid
from bandit_envs.evaluation.live.log_advice import draft_from_cells, draft_from_log
from bandit_envs.evaluation.live.observed_data import read_observed
from bandit_envs.evaluation.live.settings import check_question
from bandit_envs.evaluation.live.table_advice import draft_from_table
from bandit_envs.evaluation.planning.plan import SetupWarning
from bandit_envs.game.origins import refuse_sigma
from bandit_envs.game.scenario import checked_target
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TABLE_KEYS, Arguments, TableArguments, check_keywords, or_default
from bandit_envs.inputs.keywords import ReadingKeywords, spelled_out
from bandit_envs.tables.shapes import ArmCount


class _Unstated(float):
    """A default that gives way to a log's own setting."""


_DELTA = _Unstated(0.05)
_EPSILON = _Unstated(0.0)


@spelled_out
def advise(
    data: Any,
    *,
    delta: float = _DELTA,
    epsilon: float = _EPSILON,
    bounds: tuple[float, float] | None = None,
    sigma: float | str | None = None,
    paired: bool = False,
    target: str | None = None,
    k: int | None = None,
    seed: int | None = None,
    threshold: float | None = None,
    control: str | None = None,
    out: str | os.PathLike[str] | None = None,
    **table_arguments: Unpack[ReadingKeywords],
) -> Advice:
    """Say who leads in the observations so far, and whether one may stop.

    The verdict holds however the arms were chosen and however often one asks. On a study's log, it takes the study's
    settings, but for those that are given, and gives the study's verdict.

    Args:
        data: A file, a DataFrame, or a list of those, in any shape of table. Or a study's log.
        delta: The chance of a wrong verdict that is allowed.
        epsilon: How far from the best the leader may be and still be right.
        bounds: The lowest and highest possible reward. Rewards of 0 and 1 need none. For others, without this or
            `sigma`, it warns and assumes the table's range.
        sigma: The sub-Gaussian scale of the noise, in place of `bounds`. Or "unknown", which makes the verdict
            approximate.
        paired: The arms are scored on the same items, as a study's log says by itself. A table lists them all,
            with empty cells for what is not yet scored. The advice names the next cells, and decides a full table
            exactly.
        target: With `paired`: "table", the default, asks about the mean over these items, and "population" about all
            that they were drawn from.
        k: Ask for the top k, and not for the best.
        seed: With `paired`: it fixes the random order of the items, so keep it from look to look. The default is 0.
        threshold: Ask which arms' means are above it, and not for the best.
        control: An arm that was chosen before the data were seen. The others get intervals for their mean minus its.
        out: A folder in which to write the advice as a page, report.html.
        **table_arguments: How to read the table, such as `arm_column`, `reward_column` and `minimize`.

    Returns:
        The advice, which `print` gives in plain words.

    Raises:
        ValueError: If an argument is not valid, the data cannot be read, or a reward lies outside the bounds.

    Example:
        >>> import pandas as pd
        >>> from bandit_envs.evaluation import advise
        >>> scores = pd.DataFrame({"arm": ["new", "old"] * 60, "reward": [5, 1, 4, 3, 5, 2] * 20})
        >>> print(advise(scores, bounds=(1, 5)).verdict)
        You may stop: with 95% confidence, it is the best (epsilon 0).
        >>> cells = pd.DataFrame({"item": ["q1", "q2", "q3"], "new": [1, 1, 0], "old": [1, None, None]})
        >>> advise(cells, arms_in_columns=True, paired=True).next_cells
        [('old', 'q2'), ('old', 'q3')]
    """
    check_keywords(table_arguments, TABLE_KEYS)
    sigma, bounds = checked_noise(sigma, bounds)
    test: dict[str, Any] = {
        "delta": checks.number("delta", delta, 0, 1, strict=True),
        "epsilon": checks.number("epsilon", epsilon, 0),
        "minimize": checks.flag("minimize", table_arguments.get("minimize", False)),
        "bounds": bounds,
        "sigma": sigma,
        "threshold": None if threshold is None else checks.number("threshold", threshold),
        "k": None if k is None else checks.integer("k", k, 1),
    }
    if checks.flag("paired", paired):
        refuse_sigma(sigma)
    checked_target(target)
    check_question(k=k, threshold=threshold, minimize=test["minimize"], paired=paired)
    arms = ArmCount.SEVERAL if threshold is None else ArmCount.ANY
    observed = read_observed(TableArguments(data=data, **table_arguments), paired=paired, arms=arms)
    history = observed and observed.history
    _check_pairing(
        is_grid=observed is None, is_log_with_items=bool(history and history.items), target=target, seed=seed
    )
    arguments = Arguments(data=data, target=target, **{**table_arguments, **test})
    draft: AdviceDraft
    if observed is None:
        draft = draft_from_grid(arguments, seed=checks.integer("seed", or_default(seed, 0), 0))
    elif history and history.revisions:
        has_noise = bounds is not None or sigma is not None
        is_stated = {
            "delta": delta is not _DELTA,
            "epsilon": epsilon is not _EPSILON,
            "minimize": "minimize" in table_arguments,
            "bounds": has_noise,
            "sigma": has_noise,
            "target": target is not None,
            "k": k is not None or threshold is not None,
            "threshold": k is not None or threshold is not None,
        }
        draft = draft_from_log(observed, {key: getattr(arguments, key) for key in is_stated if is_stated[key]})
    elif history and history.items:
        draft = draft_from_cells(observed, arguments)
    else:
        draft = draft_from_table(observed, arguments)
    if draft.objection and not draft.table.dependence:  # the reader has warned of that
        warnings.warn(draft.objection, SetupWarning, stacklevel=2)
    advice = draft.advice(None if control is None else str(control))
    if out is not None:
        from bandit_envs.evaluation.live.advice_page import write_advice  # it loads Matplotlib

        write_advice(advice, Path(out).expanduser())
    return advice


def _check_pairing(*, is_grid: bool, is_log_with_items: bool, **for_pairs: Any) -> None:
    given = [key for key, value in for_pairs.items() if value is not None]
    if is_log_with_items and "seed" in given:
        raise ValueError("a study's log keeps its own order of the items; leave seed out")
    if given and not (is_grid or is_log_with_items):
        raise ValueError(f"{given[0]} is for a table whose arms share items, so it needs paired")
