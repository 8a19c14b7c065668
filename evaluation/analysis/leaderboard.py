"""One score an agent: the geometric mean, over the problems, of its mean relative to a yardstick.

The yardstick is the lower bound where there is one, and otherwise the best reference agent. Intervals come from the
delta method, episode by episode: all agents and problems share their seeds, so their errors are not independent.
"""

import math
import re
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.analysis.intervals import ALPHA, Estimate
from bandit_envs.evaluation.planning.plan import TRACKS
from bandit_envs.game.guarantee import read_guarantee
from bandit_envs.game.problem import problem_from

FLAG_ALPHA = 0.01  # the chance that an agent which keeps its promise is flagged in a run
TOLD = "told more than the problem says"


class Contest:
    def __init__(
        self,
        track: str | None,
        problems: dict[str, dict[str, Any]],
        entries: dict[tuple[str, str], dict[str, Any]],
        played: dict[tuple[str, str], pd.DataFrame],
    ) -> None:
        self.problems, self.entries, self.played, self._is_suite = problems, entries, played, track is not None
        self.track = track or self._track_of_one_problem()
        self.metric = TRACKS[self.track]
        self.holds_claims = track in (None, "guaranteed")  # a suite on another track holds nobody to delta
        self.agents = list(dict.fromkeys(agent for _, agent in played))
        self.flags = {agent: self._flags(agent) for agent in self.agents}
        yardsticks = {problem: self._yardstick(problem) for problem in problems}
        self.yardsticks = {problem: each for problem, each in yardsticks.items() if each is not None}

    def values(self, problem: str, agent: str) -> Floats:
        return self.played[problem, agent][self.metric].to_numpy(float)

    def scored(self, agent: str) -> list[str]:
        return [problem for problem in self.yardsticks if (problem, agent) in self.played]

    def guarantee(self, agent: str) -> str:
        """Its weakest, if they differ from problem to problem."""
        return min((self.entries[key]["guarantee"] for key in self.played if key[1] == agent), key=is_guaranteed)

    def is_told_more(self, agent: str) -> bool:
        return any(is_told_more(self.entries[key]) for key in self.played if key[1] == agent)

    def _track_of_one_problem(self) -> str:
        if all(problem_from(each["problem"]).fixed_budget for each in self.problems.values()):
            return "budget"
        return "guaranteed" if all(is_guaranteed(self.entries[key]["guarantee"]) for key in self.played) else "bayes"

    def _flags(self, agent: str) -> list[str]:
        keys = [key for key in self.played if key[1] == agent]
        everyone_is_held = self._is_suite and self.track == "guaranteed"
        held = [key for key in keys if everyone_is_held or (self.holds_claims and self.entries[key]["claims_delta"])]
        groups = {f"on {key[0]}" if self._is_suite else "": [key] for key in held}
        for delta in dict.fromkeys(map(self._delta, held)):
            if len(alike := [key for key in held if self._delta(key) == delta]) > 1:
                groups[f"over the problems with delta {delta:g}"] = alike
        flags = []
        for where, group in groups.items():
            outcomes = pd.concat([self.played[key]["outcome"] for key in group])
            wrong, delta = int((outcomes == "wrong").sum()), self._delta(group[0])
            if intervals.chance_of_as_many(wrong, len(outcomes), delta) < FLAG_ALPHA / len(groups):
                flags.append(
                    (wrong / len(outcomes) / delta, f"error {wrong / len(outcomes):.3g} is above delta {where}")
                )
        notes = [max(flags)[1].strip() + (f" (and {len(flags) - 1} more)" if len(flags) > 1 else "")] if flags else []
        if undecided := sum(int((self.played[key]["outcome"] == "undecided").sum()) for key in keys):
            notes.append(f"undecided in {undecided:,} of {sum(len(self.played[key]) for key in keys):,} episodes")
        if any(entry["failure"] for (_, label), entry in self.entries.items() if label == agent):
            notes.append("failed on some problems")
        return notes + [TOLD] * self.is_told_more(agent)

    def _delta(self, key: tuple[str, str]) -> float:
        return float(self.problems[key[0]]["problem"]["delta"])

    def _yardstick(self, problem: str) -> "Yardstick | None":
        agents = [agent for agent in self.agents if (problem, agent) in self.played]
        if agents and self.track == "guaranteed":
            bounds = max((self.played[problem, agent]["lower_bound"] for agent in agents), key=len)
            if bounds.notna().all():
                return Yardstick("the lower bound", bounds.to_numpy())
        agents = [agent for agent in agents if self.entries[problem, agent]["is_reference"]] or agents
        agents = [agent for agent in agents if not self.flags[agent]] or agents
        best = min(agents, key=lambda agent: self.values(problem, agent).mean(), default=None)
        # No ratio to 0 has a meaning, so such a problem is shown but not scored.
        return Yardstick(best, self.values(problem, best)) if best and self.values(problem, best).any() else None


class Yardstick(NamedTuple):
    name: str
    values: Floats


def is_guaranteed(stored: str) -> bool:
    return read_guarantee(stored).bounds_error


def is_told_more(entry: dict[str, Any]) -> bool:
    """Its guarantee says so. In a user's, whose words may mean anything, only the part before the colon counts."""
    label = entry["guarantee"] if entry.get("is_built_in") else entry["guarantee"].partition(":")[0]
    return re.search(r"\btold\b", label) is not None


def rank(contest: Contest) -> pd.DataFrame:
    """An agent that is flagged, or has not played every problem, has no place and comes last."""
    rows = []
    for agent in contest.agents:
        problems = contest.scored(agent)
        score = _mean_ratio(
            [(contest.values(each, agent), contest.yardsticks[each].values) for each in problems], ALPHA
        )
        flags = list(contest.flags[agent])
        if len(problems) < len(contest.yardsticks):
            flags.append(f"played {len(problems)} of {len(contest.yardsticks)} problems")
        rows.append([agent, *score, contest.guarantee(agent), "; ".join(flags)])
    rows.sort(key=lambda row: (bool(row[-1]), row[1]))
    table = pd.DataFrame(rows, columns=["agent", "score", "score_low", "score_high", "guarantee", "flags"])
    placed = (table["flags"] == "").to_numpy(bool)
    with_guarantee = placed & np.array([is_guaranteed(each) for each in table["guarantee"]], bool)
    for name, counted in (("place_with_guarantee", with_guarantee), ("place", placed)):
        table.insert(0, name, table["score"].where(counted).rank(method="min").astype("Int64"))
    return table


def compare(contest: Contest, agents: list[str]) -> pd.DataFrame:
    """`winner` allows for the number of pairs, by Bonferroni's correction. It is empty for a tie."""
    pairs, rows = list(combinations(agents, 2)), []
    for agent, rival in pairs:
        shared = [
            each for each in contest.problems if (each, agent) in contest.played and (each, rival) in contest.played
        ]
        values = [(contest.values(each, agent), contest.values(each, rival)) for each in shared]
        values = [(ours, theirs) for ours, theirs in values if ours.any() and theirs.any()]
        if values:
            strict = _mean_ratio(values, ALPHA / len(pairs))
            winner = agent if strict.high < 1 else rival if strict.low > 1 else ""
            rows.append([agent, rival, *_mean_ratio(values, ALPHA), winner])
    return pd.DataFrame(rows, columns=["agent", "rival", "ratio", "ratio_low", "ratio_high", "winner"])


def _mean_ratio(pairs: list[tuple[Floats, Floats]], alpha: float) -> Estimate:
    """The geometric mean of the ratios of means, each over the episodes that both sides have."""
    counts = [min(len(ours), len(theirs)) for ours, theirs in pairs]
    log_ratio, influence = 0.0, np.zeros(max(counts, default=0))
    for (ours, theirs), count in zip(pairs, counts, strict=True):
        if not ours[:count].any() or not theirs[:count].any():
            return Estimate(math.inf if ours[:count].any() else 0.0, math.nan, math.nan)
        our_sum, their_sum = ours[:count].sum(), theirs[:count].sum()
        log_ratio += math.log(our_sum / their_sum) / len(pairs)
        correction = math.sqrt(count / max(count - 1, 1))
        influence[:count] += (ours[:count] / our_sum - theirs[:count] / their_sum) * correction / len(pairs)
    if min(counts, default=0) < 2:
        return Estimate(math.exp(log_ratio) if pairs else math.nan, math.nan, math.nan)
    reach = min(intervals.student(min(counts), alpha) * math.sqrt(influence @ influence), 50.0)
    return Estimate(math.exp(log_ratio), math.exp(log_ratio - reach), math.exp(log_ratio + reach))
