"""The observations that advice may count, from a table or from a study's log."""

import warnings
from dataclasses import dataclass, field, fields
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.evaluation.live import guarantees
from bandit_envs.evaluation.live.history import History
from bandit_envs.evaluation.live.log_csv import HEADER_BYTES, is_log, read_cells
from bandit_envs.evaluation.live.log_events import RowReader
from bandit_envs.evaluation.live.told_rewards import ToldRewards
from bandit_envs.game.problem import TABLE
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.grid import Grid
from bandit_envs.tables.sampling import Sampling, read_sampled
from bandit_envs.tables.sources import source_of, title_of
from bandit_envs.tables.table import Table
from bandit_envs.tables.words import listed

_FIT_FOR_A_LOG = {"data", "minimize", "separator", "decimal", "header_row", "encoding"}
_LOGS_COLUMNS = {"arm_column": "arm", "reward_column": "reward", "item_column": "item"}


@dataclass(frozen=True)
class ObservedData:
    """A table, with what a guarantee that rests on it must say of its source."""

    table: Table
    assumptions: list[str]
    conditions: list[str] = field(default_factory=list)
    history: History | None = None  # if it is from a log

    @property
    def added(self) -> int:
        """The arms that joined a study under way."""
        return 0 if self.history is None else self.history.added

    @property
    def may_be_late(self) -> bool:
        """Whether an arm's count may depend on a reward that is not yet seen."""
        return self.history is not None and bool(
            self.history.revisions or self.history.lost or self.history.open_requests or self.added
        )


def read_observed(options: TableArguments, sampling: Sampling) -> ObservedData | Grid:
    """A table whose arms share items is a grid."""
    sources = listed(options.data)
    logs = [content for content in map(_log_content, sources) if content is not None]
    if logs and len(sources) == 1 and _suits_a_log(options):
        with checks.blaming(title_of(sources[0], "the log")):
            return _from_log(logs[0], needs_items=bool(sampling.paired))
    table = read_sampled(options, sampling)
    if isinstance(table, Grid):
        return table
    assumption = "that no observation is missing for a reason to do with its reward"
    conditions = (
        ["no request of the study was open or lost, which a log read as a plain table does not show"] if logs else []
    )
    return ObservedData(table, [assumption], conditions)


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


def _from_log(content: bytes, *, needs_items: bool) -> ObservedData:
    reader = RowReader(read_cells(content))
    if warning := reader.warning():
        warnings.warn(warning, stacklevel=4)
    history = reader.history
    if needs_items and not history.items:
        raise ValueError("its study was given no items, so there are none to pair on; leave out --paired")
    rewarded = [name for name, _ in history.rewards]
    declared = history.revisions[-1].arms if history.revisions else history.arms
    names = list(dict.fromkeys([*declared, *rewarded]))
    if not names:
        raise ValueError("it holds no observations")
    places = {name: arm for arm, name in enumerate(names)}
    told = ToldRewards(len(names), None)
    low, high = (history.revisions[-1].clipped_to if history.revisions else None) or (-np.inf, np.inf)
    for (name, pull), reward in history.rewards.items():
        told.add(places[name], pull, min(max(checks.reward(repr(name), reward, None), low), high))
    table = table_of_prefixes(names, told, _reading(history, told))
    target = TABLE if history.items else None
    assumptions = guarantees.request_assumptions(history.began_unrecorded, tests=1, target=target, added=history.added)
    conditions = guarantees.conditions(len(history.redrawn), history.added, target)
    return ObservedData(table, assumptions, conditions, history)


def table_of_prefixes(names: list[str], told: ToldRewards, reading: str) -> Table:
    """Lost rewards are left out."""
    arms = np.repeat(np.arange(len(names)), [len(prefix) for prefix in told.prefixes])
    rewards = np.concatenate(told.prefixes)
    is_told = ~np.isnan(rewards)
    return Table(names, arms[is_told], rewards[is_told], np.ones(is_told.sum(), np.int64), reading)


def _reading(history: History, told: ToldRewards) -> str:
    items = f", {len(history.items):,} shared items" if history.items else ""
    reading = f"Read a study's log: {len(told.prefixes):,} arms{items} and {told.paid:,} rewards."
    if waiting := len(history.open_requests):
        reading += f" Open requests: {waiting:,}."
    if history.lost:
        reading += f" Lost results, which count against the claim: {len(history.lost):,}."
    known = history.rewards.keys() | history.lost.keys()
    firsts = {name: next(pull for pull in count() if (name, pull) not in known) for name in {name for name, _ in known}}
    if later := sum(pull > firsts[name] for name, pull in history.rewards):
        reading += f" Rewards that do not count until an earlier one of their arm is told: {later:,}."
    return reading
