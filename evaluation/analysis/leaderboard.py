"""Ranking agents. A score is the geometric mean, over the problems, of the agent's mean relative to a baseline.

The baseline is the best reference agent, unless there is a lower bound and no epsilon: with one, the bound can be far
too low, or 0. Intervals come from the delta method, episode by episode: agents meet the same instances, and an agent's
problems share their seeds, so their errors need not be independent.
"""

import math
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.analysis.intervals import ALPHA, Estimate
from bandit_envs.evaluation.analysis.summary import has_values
from bandit_envs.evaluation.planning.plan import TRACKS
from bandit_envs.evaluation.storage.records import EntryKey, EntryRecord, ProblemRecord
from bandit_envs.game.guarantee import Guarantee, Kind, aims_at_delta

FLAG_ALPHA = 0.01  # An agent that keeps its promise is flagged in a run with at most this chance.
# A caveat says why an agent is shown apart from those that are ranked.
APPROXIMATE = "approximate guarantee"
NO_GUARANTEE = "no guarantee"
TOO_WRONG = "wrong too often"
TOLD = "told more than the problem says"
CAVEATS = ("", APPROXIMATE, NO_GUARANTEE, TOO_WRONG, TOLD)  # Agents are shown in this order.
_UNKNOWN = Estimate(math.nan, math.nan, math.nan)
_MOST_HALF_WIDTH = 50.0  # This caps an interval's half-width on the log scale, so that its ends stay finite.


class Baseline(NamedTuple):
    values: Floats  # There is one for each episode.
    is_lower_bound: bool  # If it is false, the values are those of the best agent.


class Contest:
    """What a ranking rests on: its measure, each problem's baseline, and the flags that cost an agent its place."""

    def __init__(
        self,
        track: str | None,
        problems: dict[str, ProblemRecord],
        entries: dict[EntryKey, EntryRecord],
        played: dict[EntryKey, pd.DataFrame],
    ) -> None:
        self.problems = problems
        self._entries = entries
        self._played = played
        self._is_suite = track is not None
        self.track = track or self._track_of_one_problem()
        self.metric = TRACKS[self.track]
        if self.metric == "samples" and any(has_values(episodes, "spent") for episodes in played.values()):
            self.metric = "spent"
        self.holds_claims = track in (None, "guaranteed")  # A suite on another track holds nobody to delta.
        self.agents = list(dict.fromkeys(key.agent for key in played))

    @cached_property
    def flags(self) -> dict[str, list[str]]:
        return {agent: self._flags(agent) for agent in self.agents}

    @cached_property
    def caveats(self) -> dict[str, str]:
        """Give each agent one of `CAVEATS`. Where delta is asked for, only a proof that stands has none."""
        return {agent: self._caveat(agent) for agent in self.agents}

    @cached_property
    def has_promises(self) -> bool:
        """Whether the ranking is about delta. One problem on which no agent aims at it is ranked by the risk alone."""
        return self._is_suite or any(aims_at_delta(self.guarantee(agent)) for agent in self.agents)

    @cached_property
    def baselines(self) -> dict[str, Baseline]:
        return {problem: baseline for problem in self.problems if (baseline := self._baseline(problem))}

    def has_played(self, problem: str, agent: str) -> bool:
        return EntryKey(problem, agent) in self._played

    def has_played_all(self, agent: str) -> bool:
        return all(self.has_played(problem, agent) for problem in self.baselines)

    def values(self, problem: str, agent: str) -> Floats:
        return self._played[EntryKey(problem, agent)][self.metric].to_numpy(float)

    def guarantee(self, agent: str) -> Guarantee:
        """Return the agent's weakest guarantee, since that may differ from problem to problem."""
        return min(self._guarantees(agent), key=lambda guarantee: (aims_at_delta(guarantee), guarantee.bounds_error))

    def worst_error(self, agent: str) -> Estimate:
        """Estimate the agent's highest error rate on any problem that asks for delta."""
        rates = [intervals.rate(*self._count("wrong", [key])) for key in self._keys_at_confidence(agent)]
        return max(rates, default=_UNKNOWN)

    def may_beat(self, agent: str, rival: str) -> bool:
        """Say whether a lower score makes a winner. Without a guarantee, fewer samples prove nothing."""
        counts_errors = self.metric in ("risk", "regret")
        return not self.caveats[agent] or (counts_errors and bool(self.caveats[rival]))

    def _is_told_more(self, agent: str) -> bool:
        return any(self._entries[key].guarantee.is_told_more for key in self._keys(agent))

    def _caveat(self, agent: str) -> str:
        if self._is_told_more(agent):
            return TOLD
        if not self.holds_claims or all(each.problem.fixed_budget for each in self.problems.values()):
            return ""
        guarantee = self.guarantee(agent)
        if not guarantee.bounds_error:
            return APPROXIMATE if guarantee.kind is Kind.APPROXIMATE else NO_GUARANTEE
        return TOO_WRONG if self._error_flag(agent) else ""

    def _keys(self, agent: str) -> list[EntryKey]:
        return [key for key in self._played if key.agent == agent]

    def _keys_at_confidence(self, agent: str) -> list[EntryKey]:
        return [key for key in self._keys(agent) if not self._has_fixed_budget(key)]

    def _guarantees(self, agent: str) -> list[Guarantee]:
        """Leave out the problems with a fixed budget, where nobody promises delta, unless there are no others."""
        return [self._entries[key].guarantee for key in self._keys_at_confidence(agent) or self._keys(agent)]

    def _track_of_one_problem(self) -> str:
        if all(each.problem.fixed_budget for each in self.problems.values()):
            return "budget"
        if all(aims_at_delta(self._entries[key].guarantee) for key in self._played):
            return "guaranteed"
        return "bayes"

    def _flags(self, agent: str) -> list[str]:
        flags = []
        if too_wrong := self._error_flag(agent):
            flags.append(too_wrong)
        undecided, episodes = self._count("undecided", self._keys_at_confidence(agent))
        if undecided:
            flags.append(f"undecided in {undecided:,} of {episodes:,} episodes")
        if any(entry.failure for key, entry in self._entries.items() if key.agent == agent):
            flags.append("failed on some problems")
        if self._is_told_more(agent):
            flags.append(TOLD)
        return flags

    def _is_held_to_delta(self, key: EntryKey) -> bool:
        is_claimed = self._is_suite or self._entries[key].claims_delta
        return self.holds_claims and is_claimed and not self._has_fixed_budget(key)

    def _has_fixed_budget(self, key: EntryKey) -> bool:
        return bool(self.problems[key.problem].problem.fixed_budget)

    def _error_flag(self, agent: str) -> str | None:
        """Name the worst error above delta, if any.

        Each problem is tested alone, and pooled with those of its delta.
        """
        keys = [key for key in self._keys(agent) if self._is_held_to_delta(key)]
        groups = {f' in the problem "{key.problem}"' if self._is_suite else "": [key] for key in keys}
        for delta in dict.fromkeys(map(self._delta, keys)):
            alike = [key for key in keys if self._delta(key) == delta]
            if len(alike) > 1:
                groups[f" over the problems with delta {delta:g}"] = alike
        excesses = []
        for where, group in groups.items():
            wrong, episodes = self._count("wrong", group)
            delta = self._delta(group[0])
            if intervals.chance_of_as_many(wrong, episodes, delta) < FLAG_ALPHA / len(groups):
                error = wrong / episodes
                excesses.append((error / delta, f"error {error:.3g} is above delta{where}"))
        if not excesses:
            return None
        _, worst = max(excesses)
        return worst if len(excesses) == 1 else f"{worst}, and in {len(excesses) - 1} more"

    def _count(self, outcome: str, keys: list[EntryKey]) -> tuple[int, int]:
        """Count the episodes with this outcome, and all episodes."""
        outcomes = [self._played[key]["outcome"] for key in keys]
        return sum(int((each == outcome).sum()) for each in outcomes), sum(map(len, outcomes))

    def _delta(self, key: EntryKey) -> float:
        return self.problems[key.problem].problem.delta

    def _baseline(self, problem: str) -> Baseline | None:
        keys = [EntryKey(problem, agent) for agent in self.agents if self.has_played(problem, agent)]
        if not keys:
            return None
        if self.track == "guaranteed" and self.problems[problem].problem.epsilon == 0:
            bounds = max((self._played[key]["lower_bound"] for key in keys), key=len)
            if bounds.notna().all() and bounds.any():
                return Baseline(bounds.to_numpy(), is_lower_bound=True)
        keys = [key for key in keys if self._entries[key].is_reference] or keys
        keys = [key for key in keys if not self.flags[key.agent]] or keys
        best = min((self.values(problem, key.agent) for key in keys), key=lambda values: values.mean())
        # No ratio to 0 has a meaning, so such a problem is shown but not scored.
        return Baseline(best, is_lower_bound=False) if best.any() else None


class _Score(NamedTuple):
    agent: str
    score: float
    score_low: float
    score_high: float
    worst_error_rate: float
    worst_error_rate_low: float
    worst_error_rate_high: float
    guarantee: str
    flags: str


def rank(contest: Contest) -> pd.DataFrame:
    """Return the leaderboard. An agent with a flag or a caveat, or that missed a problem, has no place and is last."""
    scores = [_score(contest, agent) for agent in contest.agents]
    scores.sort(key=lambda each: (bool(each.flags), each.score))
    table = pd.DataFrame(scores, columns=list(_Score._fields))
    has_place = np.array([not each.flags for each in scores], bool)
    has_guarantee = np.array([contest.guarantee(each.agent).bounds_error for each in scores], bool)
    for name, counted in (("place_with_guarantee", has_place & has_guarantee), ("place", has_place)):
        table.insert(0, name, table["score"].where(counted).rank(method="min").astype("Int64"))
    return table


def _score(contest: Contest, agent: str) -> _Score:
    pairs = [
        (contest.values(problem, agent), baseline.values)
        for problem, baseline in contest.baselines.items()
        if contest.has_played(problem, agent)
    ]
    flags = list(contest.flags[agent])
    if contest.has_promises and contest.caveats[agent] in (APPROXIMATE, NO_GUARANTEE):
        flags.insert(0, contest.caveats[agent])
    if not contest.has_played_all(agent):
        flags.append(f"played {len(pairs)} of {len(contest.baselines)} problems")
    estimates = (*_mean_ratio(pairs, ALPHA), *contest.worst_error(agent))
    return _Score(agent, *estimates, guarantee=str(contest.guarantee(agent)), flags="; ".join(flags))


def compare(contest: Contest, agents: list[str]) -> pd.DataFrame:
    """Compare each pair of agents. `winner` has Bonferroni's correction for the pairs, and is empty for a tie.

    It is empty too if the lower score is that of an agent which may not beat the other.
    """
    matches = list(combinations(agents, 2))
    rows = []
    for agent, rival in matches:
        pairs = [
            (contest.values(problem, agent), contest.values(problem, rival))
            for problem in contest.problems
            if contest.has_played(problem, agent) and contest.has_played(problem, rival)
        ]
        pairs = [(ours, theirs) for ours, theirs in pairs if ours.any() and theirs.any()]
        if not pairs:
            continue
        corrected = _mean_ratio(pairs, ALPHA / len(matches))
        winner = ""
        if corrected.high < 1 and contest.may_beat(agent, rival):
            winner = agent
        elif corrected.low > 1 and contest.may_beat(rival, agent):
            winner = rival
        rows.append([agent, rival, *_mean_ratio(pairs, ALPHA), winner])
    return pd.DataFrame(rows, columns=["agent", "rival", "ratio", "ratio_low", "ratio_high", "winner"])


def _mean_ratio(pairs: list[tuple[Floats, Floats]], alpha: float) -> Estimate:
    """Estimate the geometric mean of the ratios of means, each over the episodes that both sides have."""
    if not pairs:
        return _UNKNOWN
    counts = [min(len(ours), len(theirs)) for ours, theirs in pairs]
    log_ratio = 0.0
    influence = np.zeros(max(counts))  # This is each episode's influence on the log ratio.
    for (all_ours, all_theirs), count in zip(pairs, counts, strict=True):
        ours = all_ours[:count]
        theirs = all_theirs[:count]
        if not ours.any() or not theirs.any():
            return Estimate(math.inf if ours.any() else 0.0, math.nan, math.nan)
        log_ratio += math.log(ours.sum() / theirs.sum()) / len(pairs)
        bessel = math.sqrt(count / max(count - 1, 1))
        influence[:count] += (ours / ours.sum() - theirs / theirs.sum()) * bessel / len(pairs)
    if min(counts) < 2:
        return Estimate(math.exp(log_ratio), math.nan, math.nan)
    reach = min(intervals.student(min(counts), alpha) * math.sqrt(influence @ influence), _MOST_HALF_WIDTH)
    return Estimate(math.exp(log_ratio), math.exp(log_ratio - reach), math.exp(log_ratio + reach))
