"""Advice on the observations so far: a user's table, or a study's log."""

import warnings
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from bandit_envs.arms.stated import checked_noise
from bandit_envs.episodes.origins import refuse_sigma
from bandit_envs.evaluation.gating.options import GATES_AGENT
from bandit_envs.evaluation.journal.history import History, warn_of_second_test
from bandit_envs.evaluation.journal.rows import RowReader, holds_duels
from bandit_envs.evaluation.journal.settings import AUTO, DUELS, MEAN, Settings
from bandit_envs.evaluation.journal.sheet import HEADER_BYTES, is_log, read_sheet
from bandit_envs.evaluation.planning.plan import SetupWarning
from bandit_envs.evaluation.study.duels import advice_on_logged_duels
from bandit_envs.evaluation.study.from_logs import judge_as_its_study, observe_log
from bandit_envs.evaluation.verdict.duels import advice_on_votes
from bandit_envs.evaluation.verdict.findings import Findings
from bandit_envs.evaluation.verdict.from_tables import observe_grid, observe_table
from bandit_envs.evaluation.verdict.goal import AdviceOptions, Goal
from bandit_envs.evaluation.verdict.judging import judge, verdict_on
from bandit_envs.evaluation.verdict.new_items import with_a_word_on_new_items
from bandit_envs.evaluation.verdict.observations import Observations
from bandit_envs.evaluation.verdict.verdict import Advice
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.inputs.options import check_keywords, declared, options_of, spelled_out
from bandit_envs.tables.grid import Grid
from bandit_envs.tables.reader import open_all, shape_of
from bandit_envs.tables.sampling import Sampling, sampled_in
from bandit_envs.tables.shapes import ArmCount
from bandit_envs.tables.sources import source_of, title_of
from bandit_envs.tables.table import Table
from bandit_envs.tables.votes import votes_in
from bandit_envs.tables.words import listed as as_a_list

_FIT_FOR_A_LOG = {"data", "minimize", "separator", "decimal", "header_row", "encoding"}
_LOGS_COLUMNS = {"arm_column": "arm", "reward_column": "reward", "item_column": "item"}
_AS_A_PLAIN_TABLE = "no request of the study was open or lost, which a log read as a plain table does not show"


@spelled_out(AdviceOptions, passed_on=TableArguments, without=["data"])
def advise(data: Any, **options: Any) -> Advice:
    """Say who leads in the observations so far, and whether one may stop.

    The verdict holds however the arms were chosen and however often one asks. On a study's log, it takes the study's
    settings, but for those that are given, and gives the study's verdict.

    Args:
        data: A file, a DataFrame, or a list of those, in any shape of table. Or votes on duels, or a study's log.
        **options: How to read the table, such as `arm_column` and `reward_column`.

    Returns:
        The advice, which `print` gives in plain words.

    Raises:
        ValueError: If an argument is not valid, the data cannot be read, or a reward lies outside the bounds.

    Example:
        >>> import pandas as pd
        >>> from bandit_envs import advise
        >>> scores = pd.DataFrame({"arm": ["new", "old"] * 60, "reward": [5, 1, 4, 3, 5, 2] * 20})
        >>> print(advise(scores, bounds=(1, 5)).verdict)
        You may stop: with 95% confidence, no arm is better than new (epsilon 0).
        >>> cells = pd.DataFrame({"item": ["q1", "q2", "q3"], "new": [1, 1, 0], "old": [1, None, None]})
        >>> sorted(advise(cells, arms_in_columns=True, paired=True).next_cells)
        [('old', 'q2'), ('old', 'q3')]
    """
    check_keywords(options, options_of(advise))
    given = {key: value for key, value in options.items() if value is not None}
    asked = AdviceOptions.pick(given)
    checked_noise(asked.sigma, asked.bounds)
    if asked.paired:
        refuse_sigma(asked.sigma)
    reading = TableArguments.pick(given | {"data": data})
    sources = as_a_list(data)
    logs = [content for content in map(_log_content, sources) if content is not None]
    if logs and len(sources) == 1 and _suits_a_log(reading):
        with checks.blaming(title_of(sources[0], "the log")):
            history = _history_in(logs[0], asked)
        advice = _advice_on_a_log(history, asked, stated=given.keys())
    elif any(map(holds_duels, logs)):
        raise ValueError("a log of duels is judged alone and as a whole; give it with no option on how to read a table")
    else:
        advice = _advice_on_a_table(reading, asked, is_a_log=bool(logs))
    if asked.out is not None:
        from bandit_envs.evaluation.verdict.page import write_verdict  # It loads Matplotlib.

        write_verdict(advice, Path(asked.out).expanduser())
    return advice


def _advice_from(observations: Observations, findings: Findings, asked: AdviceOptions) -> Advice:
    if findings.objection and not observations.has_warned:
        warnings.warn(findings.objection, SetupWarning, stacklevel=4)
    return verdict_on(Advice, observations, findings, None if asked.control is None else str(asked.control))


def _advice_on_a_log(history: History, asked: AdviceOptions, stated: Iterable[str]) -> Advice:
    if history.has_duels or (history.revisions and history.revisions[-1].by == DUELS):
        return advice_on_logged_duels(history, asked, stated)
    return _advice_from(*_judge_a_log(history, asked, stated), asked)


def _advice_on_a_table(reading: TableArguments, asked: AdviceOptions, *, is_a_log: bool) -> Advice:
    sampling = _sampling(asked)
    shape = shape_of(reading, sampling.arms)
    opened = open_all(shape)
    may_be_duels = not asked.paired and asked.threshold is None
    if may_be_duels and (votes := votes_in(opened, shape, asked.seed or 0)):
        return advice_on_votes(votes, asked)
    table = sampled_in(opened, shape, sampling)
    observations = _observe(table, reading, asked)
    observations = replace(observations, conditions=(_AS_A_PLAIN_TABLE,)) if is_a_log else observations
    findings = _with_a_word_on_clipping(judge(observations), observations, asked)
    if isinstance(table, Grid):
        findings = with_a_word_on_new_items(findings, table, asked, reading.count_columns)
    return _advice_from(observations, findings, asked)


def _observe(table: Table | Grid, reading: TableArguments, asked: AdviceOptions) -> Observations:
    if isinstance(table, Grid):
        return observe_grid(table, asked, reading.count_columns, is_asked_for=bool(asked.paired), seed=asked.seed)
    _refuse_what_needs_items(asked)
    return observe_table(table, asked, reading.count_columns)


def _sampling(asked: AdviceOptions) -> Sampling:
    periods = asked.period_column
    return Sampling(
        arms=ArmCount.SEVERAL if asked.threshold is None else ArmCount.ANY,
        paired=asked.paired,
        can_pair=asked.asked.takes("paired") and asked.sigma is None,
        period_column=None if periods is None else [each for each in map(str, as_a_list(periods)) if each],
        clip_to=asked.clipped_to,
    )


def _refuse_what_needs_items(asked: AdviceOptions) -> None:
    for name in ("target", "seed"):
        if getattr(asked, name) is not None:
            raise ValueError(f"{name} is for a table whose arms share items, so it needs paired")


def _with_a_word_on_clipping(findings: Findings, observations: Observations, asked: AdviceOptions) -> Findings:
    if asked.clipped_to is None:
        return findings
    span = "from {:.15g} to {:.15g}".format(*asked.clipped_to)
    note = f"This is about the means of the rewards once they are clipped to lie {span}."
    return replace(findings, note=f"{note} Clipped so far: {observations.clipped:,}. {findings.note}".strip())


def _log_content(given: Any) -> bytes | None:
    if isinstance(given, pd.DataFrame):
        return given.to_csv(index=False).encode() if is_log(given.head(1).to_csv(index=False).encode()) else None
    if not isinstance(given, str | Path) or not (str(given) == "-" or Path(given).expanduser().is_file()):
        return None  # a pipe can be read only once
    with checks.blaming(title_of(given, "")), source_of(given).open() as file:
        start = file.read(HEADER_BYTES)
        return start + file.read() if is_log(start) else None


def _suits_a_log(options: TableArguments) -> bool:
    return all(
        each.name in _FIT_FOR_A_LOG or getattr(options, each.name) in (each.default, _LOGS_COLUMNS.get(each.name))
        for each in fields(options)
    )


def _history_in(content: bytes, asked: AdviceOptions) -> History:
    reader = RowReader(read_sheet(content))
    if warning := reader.warning():
        warnings.warn(warning, stacklevel=3)
    history = reader.history
    if history.revisions and GATES_AGENT in history.revisions[-1].agent:
        raise ValueError("it is a gate's log, which lacks the baseline's scores; for its verdict, call that gate again")
    if asked.paired and not history.items:
        raise ValueError("its study was given no items, so there are none to pair on; leave out --paired")
    if not (history.arms or history.rewards):
        raise ValueError("it holds no observations")
    return history


def _judge_a_log(history: History, asked: AdviceOptions, stated: Iterable[str]) -> tuple[Observations, Findings]:
    """Give the study's own verdict, unless the stated options make this another test."""
    if not history.items:
        _refuse_what_needs_items(asked)
    elif asked.seed is not None:
        raise ValueError("a study's log keeps its own order of the items; leave seed out")
    stored = history.revisions[-1] if history.revisions else None
    if _sampling(asked).period_column or (asked.clip and (stored is None or asked.bounds != stored.clipped_to)):
        raise ValueError(f"{'clip' if asked.clip else 'period_column'} is for a table, and this is a study's log")
    if stored is None:
        observations = observe_log(history, asked, None)
        return observations, judge(observations)
    settings = _restated(stored, asked, set(stated))
    history.check_direction(settings)
    changes = settings.changes_from(stored)
    if not changes:
        return judge_as_its_study(history, settings)
    if stored.asked.takes("slack"):
        raise ValueError(
            f"the log's study asks for the cheapest arm; to judge it with {', '.join(changes.values())}, "
            "give find_cheapest those settings and the log"
        )
    if history.rewards:
        warn_of_second_test(changes)
    settings = replace(settings, by=MEAN, agent=AUTO) if stored.runs_in_rounds else settings
    observations = observe_log(history, replace(settings, sigma=None) if settings.bounds else settings, settings)
    return observations, judge(observations)


def _restated(stored: Settings, asked: AdviceOptions, stated: set[str]) -> Settings:
    """The options that say what is known of the noise replace one another, and so do those of the question."""
    for group in ({"bounds", "sigma", "clip"}, {"k", "threshold", "question"}):
        if stated & group:
            stated |= group
    changes = {name: getattr(asked, name) for name in stated & declared(Goal).keys()}
    changes["clip"] = stored.clip and changes.get("bounds", stored.bounds) == stored.bounds
    return replace(stored, **changes)
