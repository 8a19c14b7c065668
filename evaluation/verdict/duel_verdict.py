"""A verdict on duels as its user gets it: who beats whom, the judge's bias, and the pairs to judge next."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from bandit_envs.evaluation.report.tables import Cell, TextTable
from bandit_envs.evaluation.text import one_line
from bandit_envs.evaluation.verdict.display import findings_of, next_steps_of, table_of_arms
from bandit_envs.evaluation.verdict.findings import CYCLE
from bandit_envs.evaluation.verdict.phrases import NAMED, listed, rounded_up
from bandit_envs.evaluation.verdict.verdict import Advice, Decision, Verdict
from bandit_envs.tables.reading import counted

_NAMED_PAIRS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class DuelVerdict(Verdict):
    """The `Verdict` on duels, which `find_winner` gives, and `advise` on a table of votes.

    Its `outcome` is "cycle" if every arm is proved to be beaten. `samples` counts the duels, and `counts` those of each
    arm. `means` has each arm's preference against the leader, and `shortfall` is the most by which the leader's chance
    against a rival can lie below 0.5. `sample_next` lists pairs of names, each in the order in which to show them.

    Attributes:
        preferences: The estimated chance that the row's arm wins against the column's, with a tie as a half. It is
            NaN for arms that never met.
        beats: For each arm, the arms that their own pair's test shows it to beat by more than epsilon. Only the
            outcome has the guarantee, and not this whole list.
        seat_bias: How much more than 0.5 an arm scores against an equal one when it is shown first. It is None if no
            pair is known to have been shown in both orders.
        seat_bias_interval: An approximate 95% interval for that, or None.
    """

    PLAIN: ClassVar[type[Verdict]]  # This is the kind of verdict that it extends.

    preferences: pd.DataFrame = field(repr=False)
    beats: dict[str, list[str]]
    seat_bias: float | None
    seat_bias_interval: tuple[float, float] | None
    _met_leader: dict[str, list[int]] = field(repr=False)  # It has each arm's wins, ties and losses against the leader.

    def to_dict(self) -> dict[str, Any]:
        """Return the facts, ready for JSON. `preferences` has a dict for each arm, with the arms that it has met."""
        rows = self.preferences.to_dict("index").items()
        met = {arm: {rival: each for rival, each in row.items() if not math.isnan(each)} for arm, row in rows}
        return super().to_dict() | {"preferences": met}


class DuelAdvice(DuelVerdict, Advice):
    PLAIN = Advice

    def _opening_line(self) -> str:
        if not self.samples:
            return "Leader: none yet."
        others = self.preferences.iloc[0, 1:]
        ahead = f"ahead in {int((others > 0.5).sum()):,} of its {counted(len(others), 'pair')}"
        return f"Leader: {one_line(self.leader, 200)}, which is {ahead}."


class DuelDecision(DuelVerdict, Decision):
    PLAIN = Decision

    def __str__(self) -> str:
        lines = [*findings_of(self), *self._records_of_the_leader(), *self._closing_lines()]
        return "\n".join([*lines, f"Guarantee: {self.guarantee}."])

    def _records_of_the_leader(self) -> list[str]:
        rivals = [name for name in self.preferences.index[1:NAMED] if sum(self._met_leader[name])]
        return [
            f"  {listed([self.leader])} against {listed([name])}: {counted(wins, 'win')}, {counted(ties, 'tie')} and "
            f"{losses:,} {'loss' if losses == 1 else 'losses'}"
            for name in rivals
            for losses, ties, wins in [self._met_leader[name]]
        ]

    def _closing_lines(self) -> list[str]:
        lost = f" Lost, and counted against the claim: {self.lost:,}." if self.lost else ""
        return [f"Duels paid for: {self.samples:,}.{lost}"]


def circle_in(verdict: DuelVerdict) -> str:
    """In a cycle, going from an arm to one that beats it must lead round a circle."""
    if verdict.outcome != CYCLE:
        return ""
    conquerors = {loser: arm for arm, losers in reversed(verdict.beats.items()) for loser in losers}
    path = [verdict.leader]
    while path[-1] not in path[:-1]:
        path.append(conquerors[path[-1]])
    first, *others = (one_line(name, 60) for name in reversed(path[path.index(path[-1]) :]))
    return f"For example, {first} beats {', which beats '.join(others)}."


def bias_of(verdict: DuelVerdict) -> str:
    if verdict.seat_bias is None or verdict.seat_bias_interval is None:
        return ""
    low, high = (0.5 + end for end in verdict.seat_bias_interval)
    seat = "first" if low > 0.5 else "second" if high < 0.5 else ""
    finding = f"favours the {seat} seat" if seat else "shows no clear bias"
    return (
        f"The judge {finding}: between equal arms, the one shown first scores {0.5 + verdict.seat_bias:.3f} "
        f"(95% interval {low:.3f} to {high:.3f}). The verdict allows for any such bias."
    )


@next_steps_of.register
def _pairs_to_judge(verdict: DuelVerdict) -> list[str]:
    pairs: list[Any] = verdict.sample_next
    if not pairs:
        return []
    lines = ["Judge these pairs next, on new prompts and in both orders of showing:"]
    lines += [f"  {one_line(first, 60)} v {one_line(second, 60)}" for first, second in pairs[:_NAMED_PAIRS]]
    if len(pairs) > _NAMED_PAIRS:
        lines.append(f"  and {len(pairs) - _NAMED_PAIRS:,} more (all are in sample_next, also with --json)")
    if verdict.more_samples:
        lines.append(f"If the preferences stay as they are, it will take roughly {verdict.more_samples:,} more duels.")
    return lines


@table_of_arms.register
def _table_against_the_leader(verdict: DuelVerdict, most: int = 15, longest_name: int = 60) -> TextTable:
    header = ["arm", "duels", "with the leader", "its score there", "beats the leader by at most", "shown to beat"]
    rows = []
    for arm in verdict.arms.head(most).itertuples():
        score = "–" if math.isnan(arm.mean) else f"{arm.mean:.3f}"
        against = [f"{sum(verdict._met_leader[arm.arm]):,}", score, rounded_up(arm.possible_lead)]
        texts = [
            f"{arm.samples:,}",
            *(against if arm.Index else ["", "", "leader"]),
            f"{len(verdict.beats[arm.arm]):,}",
        ]
        rows.append([Cell(one_line(arm.arm, longest_name)), *(Cell(text, is_number=True) for text in texts)])
    title = "Arms" if len(rows) == len(verdict.arms) else f"The top {len(rows):,} of {len(verdict.arms):,} arms"
    return TextTable(title, header, rows)
