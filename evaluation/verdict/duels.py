"""The verdict on duels, from a table of votes, a live study or its log."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from bandit_envs.agents.duels.duel_race import threat_of
from bandit_envs.arms.stated import stated_noise
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.verdict.duel_verdict import DuelAdvice, DuelVerdict, bias_of, circle_in
from bandit_envs.evaluation.verdict.findings import CYCLE, DECIDED, RUNNING, Findings
from bandit_envs.evaluation.verdict.goal import AdviceOptions, Goal
from bandit_envs.evaluation.verdict.guarantees import Promise
from bandit_envs.evaluation.verdict.judging import verdict_on
from bandit_envs.evaluation.verdict.observations import Moments, Observations, problem_of
from bandit_envs.evaluation.verdict.phrases import listed
from bandit_envs.evaluation.verdict.verdict import Verdict
from bandit_envs.game.pairs import (
    LOSS,
    LOST,
    OPPOSITE,
    SCORES,
    TIE,
    WIN,
    check_epsilon,
    log_chances_ahead,
    mean_over_duels,
    pooled,
)
from bandit_envs.inputs.options import declared
from bandit_envs.questions.duel import Duel
from bandit_envs.stopping.duels import PROVED_FOR_DUELS, BySeat, Evidence, Pooled, claims_shown, least_epsilons
from bandit_envs.stopping.wins import IS_BEATEN, SETTLES, win_test
from bandit_envs.tables.votes import Votes

Kind = TypeVar("Kind", bound=DuelVerdict)
FRESH_DUELS = "each duel is a fresh draw of a prompt and a judgement, whose result played no part in choosing its pair"
_COMPLETE = "no vote is missing for a reason to do with its result"
_BY_SEAT = "each pair's chances stay the same, in each order of showing"
_RANDOM_SIDES = "each vote's order of showing was drawn at random, which this layout cannot show"
_WHOLE_PROMPTS = "a pair's votes on one prompt all arrive before the same look"
_WITHOUT_TIES = "It is about the duels that had a winner"
_FIT_FOR_DUELS = ("delta", "epsilon", "seed", "out")
_COST_OF_THE_MIXTURE = 2.5  # The mixture's log wealth trails that of the best single stake by about this much.
_Z = 1.96


class _Pairs(NamedTuple):
    """Each matrix has the row's record against the column."""

    preferences: Floats  # It is NaN for arms that never met.
    duels: Floats  # By seat, this is the size of a balanced sample that would say as much.
    decisive: Floats  # These are the duels that were no tie.

    @property
    def leads(self) -> Floats:
        return np.nan_to_num(self.duels * (2 * self.preferences - 1))


@dataclass(frozen=True, kw_only=True)
class DuelRecord:
    """These are all the duels that count, and the claims that they prove."""

    names: list[str]
    seats: Ints  # This counts the row's outcomes against the column, in the duels that list the row first.
    has_seats: bool  # This says that the arm listed first was shown first.
    is_tested_by_seat: bool
    is_shown: Bools  # It has a matrix for each claim of the test on wins.
    winners: list[int]  # Each of these has settled all others. With an epsilon, there may be several.
    is_cycle: bool

    @cached_property
    def shown_first(self) -> Ints:
        """This counts the duels with a result that list the row first."""
        return self.seats[..., WIN] + self.seats[..., TIE] + self.seats[..., LOSS]

    @cached_property
    def pairs(self) -> _Pairs:
        by_seat, shown_first = self.is_tested_by_seat, self.shown_first
        duels = _balanced(shown_first) if by_seat else (shown_first + shown_first.T).astype(float)
        decisive = np.nan_to_num(mean_over_duels(self.seats, (1, 0, 1), by_seat=by_seat))
        return _Pairs(mean_over_duels(self.seats, SCORES, by_seat=by_seat), duels, duels * decisive)


def advice_on_votes(votes: Votes, asked: AdviceOptions) -> DuelAdvice:
    check_fit_for_duels(asked)
    test = win_test(len(votes.names), asked.delta, asked.epsilon)
    is_shown = claims_shown(_evidence(votes.seats, by_seat=votes.has_seats), test)
    winners = np.flatnonzero(is_shown[SETTLES].all(axis=1)).tolist()
    record = DuelRecord(
        names=votes.names,
        seats=votes.seats,
        has_seats=votes.has_seats,
        is_tested_by_seat=votes.has_seats,
        is_shown=is_shown,
        winners=winners,
        is_cycle=not winners and bool(is_shown[IS_BEATEN].any(axis=1).all()),
    )
    promise = Promise(
        PROVED_FOR_DUELS,
        (FRESH_DUELS, _BY_SEAT if votes.has_seats else _RANDOM_SIDES, _COMPLETE, *[_WHOLE_PROMPTS] * votes.has_prompts),
        provisos=() if votes.has_ties else (_WITHOUT_TIES,),
    )
    test_name = f"the test on wins{', by seat' * votes.has_seats}"
    findings = findings_on(record, asked, test_name, promise, RUNNING)
    if strangers := votes.strangers:
        findings = replace(findings, obstacle=f"{strangers}. Judge some pairs across the groups")
    elif votes.has_seats and (obstacle := _in_one_order(record, int(findings.order[0]))):
        findings = replace(findings, obstacle=obstacle)
    return verdict_on_duels(DuelAdvice, record, asked, findings, votes.reading, asked.seed)


def _in_one_order(record: DuelRecord, leader: int) -> str:
    """No number of votes can settle such a pair, which a reader would not guess."""
    is_first, is_second = record.shown_first[leader] > 0, record.shown_first[:, leader] > 0
    rivals = [record.names[arm] for arm in np.flatnonzero(is_first != is_second)]
    if not rivals:
        return ""
    return (
        f"{listed([record.names[leader]])} met {listed(rivals)} in only one order of showing, so a lead cannot be told "
        "from the judge's bias for a seat. If the seats were drawn at random and the table only lists the arms in "
        "this order, call its columns model, opponent and result"
    )


def check_fit_for_duels(asked: AdviceOptions) -> None:
    check_epsilon(asked.epsilon)
    for name, each in declared(AdviceOptions).items():
        value = getattr(asked, name)
        is_harmless = (name, value) in (("bounds", (0, 1)), ("paired", False), ("period_column", ""))
        if name not in _FIT_FOR_DUELS and value != each.default and not is_harmless:
            raise ValueError(f"these are duels, which ask for the one arm that no other beats; leave out {name}")


def findings_on(record: DuelRecord, goal: Goal, test: str, promise: Promise, otherwise: str) -> Findings:
    """The outcome is `otherwise` unless the duels prove a winner or a cycle."""
    order = order_of(record, goal.epsilon)
    leader = int(order[0])
    outcome = DECIDED if record.winners else CYCLE if record.is_cycle else otherwise
    is_settled = record.is_shown[SETTLES, leader]
    win = win_test(len(order), goal.delta, goal.epsilon)
    leads = least_epsilons(_evidence(record.seats, by_seat=record.is_tested_by_seat), win, leader)
    is_out = record.is_shown[IS_BEATEN].any(axis=1) | (outcome == DECIDED and goal.epsilon == 0)
    is_out[leader] = outcome == CYCLE
    more = _more_duels(record.pairs, leader, win.credit, win.levels[SETTLES])
    return Findings(
        test=test,
        promise=promise,
        outcome=outcome,
        order=order,
        leaders=order[:1],
        ruled_out=is_out,
        possible_leads=np.where(is_settled, np.minimum(leads, goal.epsilon), leads),
        more_samples=np.where(is_settled | (outcome == CYCLE), 0.0, more),
    )


def order_of(record: DuelRecord, epsilon: float) -> Ints:
    """Put the likeliest winner first, and the others by the number of pairs in which they seem to be ahead."""
    pairs = record.pairs
    pairs_led = np.exp(log_chances_ahead(pairs.leads, pairs.decisive)).sum(axis=1)
    if record.is_cycle:
        return np.lexsort((-pairs_led, -(pairs.preferences > 0.5).sum(axis=1)))
    log_chances = log_chances_ahead(pairs.leads + 2 * epsilon * pairs.duels, pairs.decisive).sum(axis=1)
    arms = np.arange(len(record.names))
    leader = np.lexsort((-log_chances, record.is_shown[IS_BEATEN].any(axis=1), ~np.isin(arms, record.winners)))[0]
    return np.lexsort((-pairs_led, arms != leader))


def verdict_on_duels(
    kind: type[Kind], record: DuelRecord, goal: Goal, findings: Findings, reading: str, seed: int | None
) -> Kind:
    names, order, size = record.names, findings.order, len(record.names)
    pairs = record.pairs
    preferences = pairs.preferences.copy()
    np.fill_diagonal(preferences, 0.5)
    counts = record.shown_first.sum(axis=0) + record.shown_first.sum(axis=1)
    means = preferences[:, order[0]]
    problem = problem_of(Goal(delta=goal.delta, epsilon=goal.epsilon), size, stated_noise(None, (0.0, 1.0)))
    observations = Observations(
        names=names,
        problem=replace(problem, question=Duel.name, n_contestants=size),
        minimize=False,
        counts=counts,
        means=means,
        moments=Moments(counts, means, np.zeros(size), np.zeros(size)),
        reading=reading,
        seed=seed,
        n_lost=int(record.seats[..., LOST].sum()),
    )
    plain: Verdict = verdict_on(kind.PLAIN, observations, findings)
    ranked = np.array(names, object)[order]
    # Without an epsilon, an arm that has settled a rival is shown to be ahead of it.
    is_ahead = record.is_shown[SETTLES] & ~np.eye(size, dtype=bool) & (goal.epsilon == 0)
    is_beaten = (record.is_shown[IS_BEATEN] | is_ahead.T)[np.ix_(order, order)]
    met_leader = record.seats[:, order[0]] + record.seats[order[0]][:, OPPOSITE]
    own = {
        "samples": int(counts.sum()) // 2,
        "sample_next": _pairs_to_judge(record, pairs, findings),
        "preferences": pd.DataFrame(preferences[np.ix_(order, order)], ranked, ranked),
        "beats": {name: ranked[losers].tolist() for name, losers in zip(ranked, is_beaten.T, strict=True)},
        "_met_leader": dict(zip(names, met_leader[:, :LOST].tolist(), strict=True)),
    }
    bias, interval = _seat_bias(record) if record.has_seats else (None, None)
    verdict = kind(**vars(plain) | own, seat_bias=bias, seat_bias_interval=interval)
    return replace(verdict, note=" ".join(filter(None, [verdict.note, circle_in(verdict), bias_of(verdict)])))


def _evidence(seats: Ints, *, by_seat: bool) -> Evidence:
    return BySeat(seats) if by_seat else Pooled(np.ascontiguousarray(pooled(seats)))


def _balanced(shown_first: Ints) -> Floats:
    duels: Floats = 4 * shown_first * shown_first.T / np.maximum(shown_first + shown_first.T, 1)
    return duels


def _more_duels(pairs: _Pairs, leader: int, credit: float, level: float) -> Floats:
    """Forecast each pair's duels from a normal approximation, or give NaN where the leader is not ahead."""
    duels = pairs.duels[leader]
    edges = np.nan_to_num(2 * pairs.preferences[leader] - 1) + credit
    variances = (pairs.decisive[leader] + 1) / (duels + 1)
    needed = 2 * variances * (level + _COST_OF_THE_MIXTURE) / np.where((edges > 0) & (duels > 0), edges, np.nan) ** 2
    more: Floats = np.ceil(np.maximum(needed - duels, 0.1 * duels))
    return more


def _pairs_to_judge(record: DuelRecord, pairs: _Pairs, findings: Findings) -> list[tuple[str, str]]:
    """List the leader's unsettled pairs, the most dangerous rival first, each in the order of showing that it lacks."""
    if findings.outcome in (DECIDED, CYCLE):
        return []
    leader, names = int(findings.order[0]), record.names
    rivals = np.argsort(-threat_of(-pairs.leads[leader], pairs.duels[leader]), kind="stable")
    shown_first = record.shown_first
    return [
        (names[rival], names[leader])
        if record.has_seats and shown_first[rival, leader] < shown_first[leader, rival]
        else (names[leader], names[rival])
        for rival in rivals[~record.is_shown[SETTLES, leader, rivals]].tolist()
    ]


def _seat_bias(record: DuelRecord) -> tuple[float | None, tuple[float, float] | None]:
    """Estimate it within the pairs that were shown in both orders, where the arms' own strengths cancel."""
    seats, votes = record.seats, record.shown_first
    weights = _balanced(votes)
    if not weights.any():
        return None, None
    weights /= weights.sum()
    votes = np.maximum(votes, 1)
    bias = float((weights * (seats[..., WIN] - seats[..., LOSS]) / (2 * votes)).sum())
    variance = (1 - seats[..., TIE].sum() / (record.shown_first.sum() + 1)) / 4  # This errs on the high side.
    reach = _Z * math.sqrt(variance * (weights**2 / votes).sum())
    return bias, (max(bias - reach, -0.5), min(bias + reach, 0.5))
