"""Two versions' scores side by side, from tables or from dicts, and what follows from them for certain or at a risk."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.gating.options import GateOptions
from bandit_envs.evaluation.verdict.assumptions import noise_of
from bandit_envs.evaluation.verdict.goal import Goal
from bandit_envs.evaluation.verdict.observations import in_seeded_order
from bandit_envs.game.comparisons import allowed_rounding
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.stopping.growing_certificate import GrowingTable
from bandit_envs.tables.grid import Grid
from bandit_envs.tables.sources import title_of
from bandit_envs.tables.versions import read_versions
from bandit_envs.tables.words import quoted

BASELINE, NEW = "baseline", "new"
Ends = tuple[float, float]


class Version(NamedTuple):
    title: str  # An error names it by this.
    scores: dict[Any, float]  # A listed item without a score has NaN.
    bounds: Ends | None  # These were stated, or follow from the kind of score.
    reading: str


def is_listed(given: Any) -> bool:
    """Say whether these scores come by item, and so need no reading."""
    return isinstance(given, Mapping | pd.Series)


def versions_of(given: Mapping[str, Any], options: GateOptions, reading: TableArguments) -> list[Version]:
    """A table knows its items as text, so beside one, a dict's keys become text too."""
    for name, each in given.items():
        if isinstance(each, list | tuple | np.ndarray) and len(each) and isinstance(each[0], Real | np.bool_):
            raise ValueError(f"{name} must say which item each score is for; give a dict, as dict(zip(items, scores))")
    goal = Goal(bounds=options.bounds, clip=options.clip)
    tables = {name: each for name, each in given.items() if not is_listed(each)}
    grids = read_versions(tables, reading, goal.clipped_to) if tables else {}
    versions = []
    for name, each in given.items():
        title = title_of(each, name)
        with checks.blaming(title):
            grid = grids[name] if name in grids else _as_grid(name, each, goal.clipped_to)
            assumed = noise_of(grid.table, goal, reading.count_columns, needs_a_range=True)
            items = grid.items if tables else list(each.keys())
            scores = dict(zip(items, grid.scores[0].tolist(), strict=True))
            if len(scores) < len(items):
                twice = next(item for item, times in pd.Series(grid.items).value_counts().items() if times > 1)
                raise ValueError(f"the item {twice!r} is given twice; give one score for each item")
        words = grid.reading and f"{title}: {grid.reading}"
        versions.append(Version(title, scores, None if assumed.objection else assumed.noise.bounds, words))
    return versions


def _as_grid(name: str, scores: Any, clip_to: Ends | None) -> Grid:
    if not len(scores):
        raise ValueError("it holds no scores")
    values = [
        math.nan if pd.isna(score) is True else checks.reward(f"the item {item!r}", score, None)
        for item, score in scores.items()
    ]
    row = np.array([values]).clip(*clip_to or (-math.inf, math.inf))
    return Grid([name], [str(item) for item, _ in scores.items()], row)


@dataclass(frozen=True)
class Comparison:
    """A *lead* is the new mean less the baseline's, or the reverse under `minimize`, so more is always better."""

    items: list[Any]
    baseline: Floats  # These have NaN where a score is missing.
    new: Floats
    bounds: Ends | None
    options: GateOptions

    @classmethod
    def of(cls, baseline: Version, new: Version, options: GateOptions) -> "Comparison":
        items = list(baseline.scores | new.scores)
        rows = [np.array([each.scores.get(item, math.nan) for item in items]) for each in (baseline, new)]
        if np.isnan(rows[0] - rows[1]).all():
            has = [
                f"{each.title} has scores for {quoted(scored, 3) or 'none'}"
                for each in (baseline, new)
                for scored in [[str(item) for item, score in each.scores.items() if not math.isnan(score)]]
            ]
            raise ValueError(
                f"the two versions share no item: {', and '.join(has)}. An item needs the same label in both; for "
                "tables, check --item-column"
            )
        ends = baseline.bounds and new.bounds and (*baseline.bounds, *new.bounds)
        return cls(items, rows[0], rows[1], ends and (min(ends), max(ends)), options)

    def shared(self) -> "Comparison":
        kept = np.flatnonzero(~np.isnan(self.gains))
        return replace(self, items=[self.items[at] for at in kept], baseline=self.baseline[kept], new=self.new[kept])

    @cached_property
    def gains(self) -> Floats:
        """Each is the lead on one item, or NaN."""
        return self.baseline - self.new if self.options.minimize else self.new - self.baseline

    @property
    def is_full(self) -> bool:
        return not np.isnan(self.gains).any()

    @cached_property
    def rounding(self) -> float:
        scores = np.concatenate([self.baseline, self.new])
        return float(allowed_rounding(np.nanmax(np.abs(scores)), (np.nanmax(scores) - np.nanmin(scores)) / 2))

    @property
    def lead(self) -> float:
        """This is the lead on the items that both have."""
        return self._without_rounding(float(np.nanmean(self.gains)))

    def possible_leads(self) -> Ends:
        """Return the least and the most that the lead on all items can be, whatever the missing scores are."""
        if self.is_full:
            return self.lead, self.lead
        if self.bounds is None:
            return -math.inf, math.inf
        low, high = self.bounds
        gaps = (
            np.nan_to_num(self.new, nan=own) - np.nan_to_num(self.baseline, nan=other)
            for own, other in ((low, high), (high, low))
        )
        sign = -1 if self.options.minimize else 1
        least, most = sorted(self._without_rounding(sign * gap.mean()) for gap in gaps)
        return least, most

    def leads_on_new_items(self) -> Ends:
        """Return the least and the most that the lead can be in the population, each at the risk delta.

        They hold however the list of items grows, and a missing score counts against each.
        """
        if self.bounds is None:
            return -math.inf, math.inf
        low, high = self.bounds
        grid = Grid([BASELINE, NEW], list(map(str, self.items)), np.array([self.baseline, self.new]))
        ordered = in_seeded_order(grid, 0)
        assert ordered.hashes is not None
        table = GrowingTable((ordered.as_grid() - low) / (high - low), ordered.hashes)
        behind, ahead = (
            (high - low) * float(most(0, self.options.delta)[1]) for most in (table.most_behind, table.most_ahead)
        )
        return (-ahead, behind) if self.options.minimize else (-behind, ahead)

    def _without_rounding(self, lead: float) -> float:
        return 0.0 if abs(lead) <= self.rounding else float(lead)
