"""The arms as a table, for a terminal, a notebook or a page."""

from typing import TYPE_CHECKING, Any

from bandit_envs.evaluation.live.wording import as_list, interval_text, mean_text
from bandit_envs.evaluation.report.grids import Cell, Grid, number, one_line

if TYPE_CHECKING:
    from bandit_envs.evaluation.live.advice import Advice
    from bandit_envs.evaluation.live.decision import Decision

_TOP_ARMS = 15
_LONGEST_NAME = 60
_NEIGHBOURS = 7  # on each side, from whose means an arm's own must be told apart


def advice_grid(advice: "Advice", most: int = _TOP_ARMS, longest_name: int = _LONGEST_NAME) -> Grid:
    shown = advice.arms.head(most)
    arms = list(shown.itertuples())
    means = shown["mean"].tolist()
    is_paired = advice.target is not None
    columns = {
        "cells filled" if is_paired else "observations": [f"{arm.samples:,}" for arm in arms],
        "mean": [_mean_among(means, place) for place in range(len(arms))],
        "interval": [interval_text(advice.intervals[arm.arm]) for arm in arms],
    }
    if (differences := advice.differences) is not None:
        columns["minus the control"] = [_difference_text(differences.get(arm.arm)) for arm in arms]
    if advice.threshold is not None:
        columns["side"] = [advice.settled.get(arm.arm, "open") for arm in arms]
    elif advice.k is not None and not is_paired:
        columns["standing"] = [_standing_text(arm, place < advice.k, "open") for place, arm in enumerate(arms)]
    else:
        columns["if best, leads by at most"] = [
            _standing_text(arm, place < (advice.k or 1), number(arm.possible_lead)) for place, arm in enumerate(arms)
        ]
    if is_paired:
        columns["cells that count"] = [f"{arm.counted:,}" for arm in arms]
    else:
        columns["needs about"] = [_need_text(arm.more_samples, advice.is_tied) for arm in arms]
    return _grid([one_line(arm.arm, longest_name) for arm in arms], len(advice.arms), columns)


def decision_grid(decision: "Decision") -> Grid:
    names = list(decision.intervals)[:_TOP_ARMS]
    means = [decision.means[name] for name in names]
    columns = {
        "rewards": [f"{decision.counts[name]:,}" for name in names],
        "mean": [_mean_among(means, place) for place in range(len(names))],
        "interval": [interval_text(decision.intervals[name]) for name in names],
    }
    if decision.medians:
        del columns["interval"]
        columns["median"] = [mean_text(decision.medians[name], []) for name in names]
    if decision.target is not None:
        columns["mean of its own items"] = columns.pop("mean")
        gaps = [decision.gaps.get(name) for name in names]
        columns["minus the leader, on the same items"] = ["" if gap is None else number(gap) for gap in gaps]
    if decision.threshold is None:
        standings = dict.fromkeys(decision.contenders, "contender" if decision.answer is None else "not chosen")
        standings |= dict.fromkeys(as_list(decision.leader), "leader" if decision.answer is None else "answer")
        columns["standing"] = [standings.get(name, "ruled out") for name in names]
    else:
        columns["side"] = [decision.settled.get(name, "open") for name in names]
    return _grid([one_line(name, _LONGEST_NAME) for name in names], len(decision.intervals), columns)


def in_a_notebook(lines: list[str], grid: Grid, footnotes: list[str]) -> str:
    from bandit_envs.evaluation.report.files import rendered

    return rendered("notebook.html", lines=lines, grid=grid, footnotes=footnotes)


def _grid(names: list[str], n_arms: int, columns: dict[str, list[str]]) -> Grid:
    title = "Arms" if len(names) == n_arms else f"The top {len(names):,} of {n_arms:,} arms"
    rows = [
        [Cell(name), *(Cell(text, is_number=True) for text in texts)]
        for name, *texts in zip(names, *columns.values(), strict=True)
    ]
    return Grid(title, ["arm", *columns], rows)


def _mean_among(means: list[float], place: int) -> str:
    return mean_text(means[place], means[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1])


def _difference_text(ends: tuple[float, float] | None) -> str:
    if ends is None:
        return "control"
    return number(ends[0]) if ends[0] == ends[1] else interval_text(ends)


def _standing_text(arm: Any, is_leader: bool, otherwise: str) -> str:
    if is_leader and arm.samples:
        return "leader"
    return "ruled out" if arm.ruled_out else otherwise


def _need_text(more_samples: float | None, is_tied: bool) -> str:
    if more_samples is None:
        return "∞" if is_tied else "–"
    two_digits = float(f"{more_samples:.2g}")
    return f"{two_digits:,.0f}"
