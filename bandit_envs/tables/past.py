"""Reading an earlier table, log or verdict, and matching it to a problem's arms and items by name."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.past import Past
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TABLE_KEYS, TableArguments
from bandit_envs.inputs.options import check_keywords
from bandit_envs.tables.grid import Grid
from bandit_envs.tables.sampling import Sampling, read_sampled
from bandit_envs.tables.shapes import ArmCount
from bandit_envs.tables.table import Table
from bandit_envs.tables.words import quoted
from bandit_envs.warning_types import BanditWarning

Bounds = tuple[float, float]
_AS_KEYWORDS = "Give these as keywords, as in past=dict(data=table, arm_column='model', reward_column='score')"


class _Totals(NamedTuple):
    """These are the rewards of each arm, or of each item, added up."""

    names: list[str]
    counts: Ints
    sums: Floats

    def matched(self, names: Sequence[str]) -> tuple[Ints, Floats]:
        """Return the counts and the sums under these names, which are 0 where a name is unknown."""
        places = {_plain(name): place for place, name in enumerate(self.names)}
        places |= {name: place for place, name in enumerate(self.names)}
        found = [places.get(name, places.get(_plain(name), -1)) for name in names]
        return np.append(self.counts, 0)[found], np.append(self.sums, 0.0)[found]


class EarlierRun(NamedTuple):
    """This is a past as it was read, under its own names and in its owner's units."""

    arms: _Totals
    items: _Totals | None

    def matched(self, arms: Sequence[str], items: Sequence[str] = ()) -> Past:
        """Return the past of these arms and items. On shared items, no arm need be among its own."""
        past = Past(*self.arms.matched(arms), *(self.items.matched(items) if self.items else ()))
        kind, theirs, ours = ("item", self.items, items) if self.items else ("arm", self.arms, arms)
        if not (past.item_counts if self.items else past.counts).any():
            raise ValueError(
                f"past shares no {kind} with this problem. They are matched by name: it has rewards for "
                f"{quoted([name for name, count in zip(theirs.names, theirs.counts, strict=True) if count]) or 'none'}"
                f", and the problem has {quoted(ours)}"
            )
        return past


def read_past(
    given: Any, bounds: Bounds | None, *, on_items: bool, like: TableArguments | None = None, clip: bool = False
) -> EarlierRun:
    """Read a table, a study's log, a verdict, or a mapping of `data` and the keywords that say how to read that.

    A table is read with the keywords of `like` if they suit it, and otherwise as `advise` would without any.
    """
    with checks.blaming("past"):
        if isinstance(getattr(given, "counts", None), Mapping):
            return _of_verdict(given, bounds, on_items)
        table = _read(given, like, on_items, bounds if clip else None)
        rewards = table.table if isinstance(table, Grid) else table
        if bounds is not None and len(rewards.values):
            rewards.checked_bounds(bounds)
        arms = _Totals(rewards.names, rewards.counts, np.nan_to_num(rewards.means) * rewards.counts)
        if isinstance(table, Table):
            return EarlierRun(arms, None)
        counts = np.count_nonzero(~np.isnan(table.scores), axis=0)
        return EarlierRun(arms, _Totals(table.items, counts, np.nansum(table.scores, axis=0)))


def _read(given: Any, like: TableArguments | None, on_items: bool, clip_to: Bounds | None) -> Table | Grid:
    if isinstance(given, Mapping):
        if "data" not in given:
            raise ValueError("a dict must hold the table and how to read it, as in {'data': 'old.csv', 'wide': True}")
        check_keywords(given, [key for key in TABLE_KEYS if key != "minimize"])
        attempts = [TableArguments.pick(given)]
    else:
        plain = TableArguments(data=given)
        attempts = [] if like is None else [replace(like, data=given)]
        # The reader finds items only where arms share them, and a past may have a single arm.
        attempts += [replace(plain, item_column="item"), plain] if on_items else [plain]
    # Without being told to pair, the reader also finds items in a column that has no telling name.
    sampling = Sampling(ArmCount.ANY, None if on_items else False, on_items, None, clip_to)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BanditWarning)  # They are about evidence, which a past is not.
        for options in attempts[:-1]:
            with suppress(ValueError):
                return _read_as(options, sampling)
        try:
            return _read_as(attempts[-1], sampling)
        except ValueError as error:
            if like is None and not isinstance(given, Mapping) and "--" in str(error):  # A study has no flags.
                raise ValueError(f"{error}. {_AS_KEYWORDS}") from None
            raise


def _read_as(options: TableArguments, sampling: Sampling) -> Table | Grid:
    table = read_sampled(options, sampling)
    if sampling.can_pair and isinstance(table, Table):
        return read_sampled(options, replace(sampling, paired=True))
    return table


def _of_verdict(verdict: Any, bounds: Bounds | None, on_items: bool) -> EarlierRun:
    if on_items:
        raise ValueError("a result keeps no score of a single item; give its study's log, or its table")
    names = [name for name, count in verdict.counts.items() if count]
    counts = np.array([verdict.counts[name] for name in names], np.int64)
    means = np.array([checks.reward(f"the mean of {name!r}", verdict.means[name], bounds) for name in names])
    return EarlierRun(_Totals(names, counts, counts * means), None)


def _plain(name: str) -> str:
    """Undo what a log does to a name: it joins the lines, and puts a quote before what looks like a formula."""
    return " ".join(name.split()).removeprefix("'")
