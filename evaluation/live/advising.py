"""Advice on the observations so far. Its rule holds however the arms were chosen and however often one looks."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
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
from bandit_envs.inputs.arguments import TABLE_KEYS, Arguments, TableArguments, check_keywords
from bandit_envs.inputs.keywords import ReadingKeywords, spelled_out
from bandit_envs.tables.grid import Grid
from bandit_envs.tables.sampling import Sampling
from bandit_envs.tables.shapes import ArmCount
from bandit_envs.tables.words import listed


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
    clip: bool = False,
    paired: bool | None = None,
    target: str | None = None,
    k: int | None = None,
    seed: int | None = None,
    period_column: str | Sequence[str] | None = None,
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
        bounds: The lowest and highest possible reward. Rewards of 0 and 1 need none. Others get no verdict without
            this or `sigma`.
        sigma: The sub-Gaussian scale of the noise, in place of `bounds`. Or "unknown", which makes the verdict
            approximate; `clip` keeps it proved.
        clip: Count a table's rewards outside `bounds` as the nearest bound, and do not refuse them. The verdict is then
            about the clipped means.
        paired: Whether the arms are scored on the same items. By default they are if the table shows it, and a study's
            log says so by itself. A table lists all items, with empty cells for what is not yet scored, and the advice
            names the next cells.
        target: On shared items, "table" asks about the mean over these items, and "population" about all that they
            were drawn from. The default is "table" if `paired` is given, and otherwise "population".
        k: Ask for the top k, and not for the best.
        seed: On shared items, it fixes their random order, so keep it from look to look. By default it follows from
            the arms' names.
        period_column: The column of the periods within which to compare the arms, or "" to pool all rows. By default,
            it is one that holds dates or is named for a day, a week or a period.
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
    if paired is not None and (paired := checks.flag("paired", paired)):
        refuse_sigma(sigma)
    if checks.flag("clip", clip) and bounds is None:
        raise ValueError("clip needs the bounds to clip the rewards to, as in bounds=(0, 100) or --bounds 0,100")
    checked_target(target)
    seed = None if seed is None else checks.integer("seed", seed, 0)
    check_question(k=k, threshold=threshold, minimize=test["minimize"], paired=bool(paired))
    sampling = Sampling(
        arms=ArmCount.SEVERAL if threshold is None else ArmCount.ANY,
        paired=paired,
        can_pair=threshold is None and sigma is None,
        period_column=None if period_column is None else [each for each in map(str, listed(period_column)) if each],
        clip_to=bounds if clip else None,
    )
    observed = read_observed(TableArguments(data=data, **table_arguments), sampling)
    history = None if isinstance(observed, Grid) else observed.history
    _check_pairing(
        is_grid=isinstance(observed, Grid), is_log_with_items=bool(history and history.items), target=target, seed=seed
    )
    if history and (clip or sampling.period_column):
        raise ValueError(f"{'clip' if clip else 'period_column'} is for a table, and this is a study's log")
    arguments = Arguments(data=data, target=target, **{**table_arguments, **test})
    draft: AdviceDraft
    if isinstance(observed, Grid):
        draft = draft_from_grid(observed, replace(arguments, paired=bool(paired)), seed)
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
    if sampling.clip_to is not None:
        source = observed if isinstance(observed, Grid) else observed.table
        advice = _about_clipped_rewards(advice, source.clipped, sampling.clip_to)
    if out is not None:
        from bandit_envs.evaluation.live.advice_page import write_advice  # it loads Matplotlib

        write_advice(advice, Path(out).expanduser())
    return advice


def _about_clipped_rewards(advice: Advice, clipped: int, bounds: tuple[float, float]) -> Advice:
    span = f"from {bounds[0]:.15g} to {bounds[1]:.15g}"
    note = f"This is about the means of the rewards once they are clipped to lie {span}. Clipped so far: {clipped:,}."
    return replace(advice, clipped=clipped, note=f"{note} {advice.note}".strip())


def _check_pairing(*, is_grid: bool, is_log_with_items: bool, **for_pairs: Any) -> None:
    given = [key for key, value in for_pairs.items() if value is not None]
    if is_log_with_items and "seed" in given:
        raise ValueError("a study's log keeps its own order of the items; leave seed out")
    if given and not (is_grid or is_log_with_items):
        raise ValueError(f"{given[0]} is for a table whose arms share items, so it needs paired")
