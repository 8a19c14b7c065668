"""A certificate proves an answer on shared items. It holds under any sampler, and docs/proofs.md says why."""

import math
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints, read_only
from bandit_envs.game.cells import Prefixes
from bandit_envs.game.comparisons import ROUNDING
from bandit_envs.game.problem import Problem, first_unseen_items
from bandit_envs.game.stats import ItemArrays, StatArrays
from bandit_envs.jit import array_kernel, kernel, lazy_kernel, square, sum_of

# The mixture bets at these odds, with these shares of its wealth. `growing_certificate.py` makes the same bets.
ODDS = 9 / 3.0 ** np.arange(8)
ODDS_WEIGHTS = 0.6 ** np.arange(8) / (0.6 ** np.arange(8)).sum()
_CEILINGS_SHARE = 7 / 8  # The ceilings get this share of the risk that the pairs leave, and the floors get the rest.
_STEPS = 2**18  # Floors and margins lie on this grid, so they do not depend on when one looked before.
TIE = ROUNDING / 4  # Means this close tie, in units of the bounds' width. Two such allowances still count as no regret.
_MOST_CELLS_UNCOMPILED = 50_000  # This can be large, since all work outside `rejects_mean_below` is on whole arrays.
_NEVER = -1  # This stands for the depth of an arm's last test, before its first.
_SPARE_ROWS = 32  # What former leaders have proved is kept for at least this many of them.


class _Terms(NamedTuple):
    """These are the constants of a certificate's tests. Scores and epsilon are in units of `width`, from `low`."""

    low: float
    width: float
    epsilon: float
    table_size: int  # This is 0 for a population.
    floor_risk: float
    ceiling_risk: float
    pair_risk: float
    first_unseen: Ints  # An arm's scores before this place are counted, and nobody bets on them.


class Proofs(NamedTuple):
    """This is a certificate as kernels take it. A row has what an arm had proved when it last led.

    A row only saves work, so the oldest can be given to a new leader.
    """

    terms: _Terms
    k: int
    owners: Ints  # This is each row's arm, or `_NEVER`.
    oldest: Ints  # Its one entry is the next row to give away.
    floors: Floats
    tested_at: Ints
    settled: Bools


class Certificate:
    """Arm a *settles* arm b once it is shown that b is not better by more than epsilon.

    k arms may be answered once each settles every other arm. One object follows one episode, and `seen` has its cells.
    """

    def __init__(self, problem: Problem) -> None:
        assert problem.bounds is not None
        low, high = problem.bounds
        outsiders = max(problem.n_arms - problem.k, 1)
        pairs_share = 1 / math.sqrt(max(problem.n_arms, 2))
        singles_risk = (1 - pairs_share) * problem.delta
        self._terms = _Terms(
            low=float(low),
            width=float(high - low),
            epsilon=problem.epsilon / (high - low),
            table_size=problem.design.most_pulls if problem.design.can_be_exact else 0,
            floor_risk=(1 - _CEILINGS_SHARE) * singles_risk / outsiders,
            ceiling_risk=_CEILINGS_SHARE * singles_risk / problem.k,
            pair_risk=pairs_share * problem.delta / (problem.k * outsiders),
            first_unseen=first_unseen_items(problem),
        )
        rows = min(problem.n_arms, 2 * problem.k + _SPARE_ROWS)
        self.proofs = Proofs(
            terms=self._terms,
            k=problem.k,
            owners=np.full(rows, _NEVER),
            oldest=np.zeros(1, np.int64),
            floors=np.zeros(rows),
            tested_at=np.zeros((rows, problem.n_arms), np.int64),
            settled=np.zeros((rows, problem.n_arms), bool),
        )

    def leaders(self, seen: StatArrays, tie_breaks: Floats | Ints) -> Ints:
        return likeliest_leaders(self.proofs, seen, tie_breaks.argsort(kind="stable"))

    def unsettled(self, seen: StatArrays, leaders: Ints, depths: Ints | None = None) -> Bools:
        """Return, for each leader, the other arms that it has yet to settle. Read only as far as `depths`, if given."""
        counts, means = read_only(seen.counts), read_only(seen.means)  # One form needs only one compilation.
        return unsettled_arms(self.proofs, counts, means, _prefixes_of(seen, depths), leaders.copy())

    def possible_leads(self, seen: StatArrays, leader: int) -> Floats:
        """Return for each arm, the least epsilon at which the leader would settle it."""
        return self._terms.width * _least_epsilons(self._terms, _prefixes_of(seen, None), leader)


def _prefixes_of(seen: StatArrays, depths: Ints | None) -> Prefixes:
    assert seen.cells is not None
    return seen.cells[0].prefixes(depths)


@array_kernel
def standard_errors(proofs: Proofs, seen: StatArrays | ItemArrays) -> Floats:
    """Return the means' standard errors, with a prior so that few equal scores do not look sure. They prove nothing."""
    terms, counts = proofs.terms, seen.counts
    variances = (seen.variances * counts + 0.5 * square(terms.width)) / (counts + 2)
    if terms.table_size:
        variances *= 1 - counts / terms.table_size
    errors: Floats = np.sqrt(variances / np.maximum(counts, 1))
    errors[counts == 0] = np.inf
    return errors


@array_kernel
def likeliest_leaders(proofs: Proofs, seen: StatArrays | ItemArrays, tie_order: Ints) -> Ints:
    """Return the k arms that are likeliest to be proved, best first. On a full table they are the best."""
    return lowest_first(standard_errors(proofs, seen) - seen.means, tie_order)[: proofs.k]


@array_kernel
def lowest_first(keys: Floats, tie_order: Ints) -> Ints:
    return tie_order[np.argsort(keys[tie_order], kind="mergesort")]


@lazy_kernel(most_numbers=_MOST_CELLS_UNCOMPILED)
def unsettled_arms(proofs: Proofs, counts: Ints, means: Floats, prefixes: Prefixes, leaders: Ints) -> Bools:
    """Return, for each leader, the other arms that it has yet to settle."""
    n_arms, table_size = len(counts), proofs.terms.table_size
    is_open = np.zeros((len(leaders), n_arms), np.bool_)
    ceilings = np.zeros((n_arms, 2))
    for arm in range(n_arms):
        ceilings[arm, 0], ceilings[arm, 1] = -np.inf, np.inf
    for place, leader in enumerate(leaders):
        row = _row_of(proofs, leader)
        settled = proofs.settled[row]
        floor = proofs.floors[row]
        proofs.floors[row] = _settle(proofs.terms, prefixes, leader, floor, ceilings, proofs.tested_at[row], settled)
        for arm in range(n_arms):  # Rounding must not keep two finished arms from settling.
            are_exact = table_size > 0 and counts[arm] == counts[leader] == table_size
            is_open[place, arm] = not (settled[arm] or (are_exact and means[arm] <= means[leader]))
        for other in leaders:
            is_open[place, other] = False
    return is_open


@kernel
def _row_of(proofs: Proofs, leader: int) -> int:
    for row in range(len(proofs.owners)):
        if proofs.owners[row] == leader:
            return row
    row = proofs.oldest[0]
    proofs.oldest[0] = (row + 1) % len(proofs.owners)
    proofs.owners[row] = leader
    proofs.floors[row] = 0.0
    proofs.tested_at[row, :] = _NEVER
    proofs.settled[row, :] = False
    return row


@lazy_kernel()
def rejects_mean_below(scores: Floats, level: float, risk: float, table_size: int) -> bool:
    """Test whether the mean is below `level`, and return True if these first scores, from 0 to 1, reject that.

    The test is a mixture of betting e-processes, each of which is fair if the mean is `level`. It rejects once its
    wealth reaches 1 / `risk`. A `table_size` means sampling without replacement from that many items.

    A gambler bets on high scores at several odds, each fair if the mean is `level`, and has to reach 1 / risk.
    """
    if level <= 0 or (table_size and sum_of(scores) >= table_size * (level - TIE)):
        return True
    wealth = ODDS_WEIGHTS.copy()
    owed = table_size * level  # The remaining items must add up to this for the mean to be `level`.
    gain = 1.0
    expected = level
    for done, score in enumerate(scores):
        if table_size:
            gain = table_size / (table_size - done)
            expected = owed / (table_size - done)
            owed -= score
        for rung in range(len(ODDS)):
            odds = ODDS[rung] * gain
            wealth[rung] *= (1 + odds * score) / (1 + odds * expected)
        if sum_of(wealth) * risk >= 1:
            return True
    return False


@lazy_kernel()
def mean_floor(scores: Floats, risk: float, table_size: int, known: float) -> float:
    """Return a lower confidence bound for the mean, given that `known` is one.

    A finished arm's is at least its exact mean.
    """
    shown = int(known * _STEPS)
    unshown = _STEPS + 1
    tried = shown + 1  # Most often, it has not risen.
    while unshown - shown > 1:
        if rejects_mean_below(scores, tried / _STEPS, risk, table_size):
            shown = tried
        else:
            unshown = tried
        tried = (shown + unshown) // 2
    return max(shown / _STEPS, sum_of(scores) / table_size if table_size else 0.0)


@lazy_kernel(most_numbers=_MOST_CELLS_UNCOMPILED)
def mean_floor_after(seen: int, scores: Floats, risk: float, table_size: int, known: float) -> float:
    """This is `mean_floor` where the first `seen` scores are no random sample. The rest are a smaller table."""
    if not (seen and table_size):
        return mean_floor(scores[seen:], risk, table_size, known)
    rest = table_size - seen
    of_the_rest = rest * mean_floor(scores[seen:], risk, rest, 0.0) if len(scores) > seen else 0.0
    return (sum_of(scores[:seen]) + of_the_rest) / table_size


@lazy_kernel(most_numbers=_MOST_CELLS_UNCOMPILED)
def _rejects_after(seen: int, scores: Floats, level: float, risk: float, table_size: int) -> bool:
    if not (seen and table_size):
        return rejects_mean_below(scores[seen:], level, risk, table_size)
    owed = table_size * level - sum_of(scores[:seen])
    if len(scores) <= seen:
        return owed <= table_size * TIE
    return rejects_mean_below(scores[seen:], owed / (table_size - seen), risk, table_size - seen)


@lazy_kernel(most_numbers=_MOST_CELLS_UNCOMPILED)
def _settle(
    terms: _Terms, prefixes: Prefixes, leader: int, floor: float, ceilings: Floats, tested_at: Ints, settled: Bools
) -> float:
    """Bring `settled` and `tested_at` up to date by the tests that have new scores, and return the new floor.

    The leaders share `ceilings`, where each arm has the highest value that failed as one, and the lowest that held.
    """
    depths = prefixes.counts
    own = _scaled(terms, prefixes, leader)
    new_floor = floor
    if depths[leader] != tested_at[leader]:
        new_floor = mean_floor_after(terms.first_unseen[leader], own, terms.floor_risk, terms.table_size, floor)
    for arm in range(len(depths)):
        if settled[arm] or arm == leader:
            continue
        if new_floor > floor or depths[arm] > tested_at[arm]:
            ceiling = new_floor + terms.epsilon
            if ceilings[arm, 0] < ceiling < ceilings[arm, 1]:
                ceilings[arm, int(_is_below(terms, arm, _scaled(terms, prefixes, arm), ceiling))] = ceiling
            settled[arm] = ceiling >= ceilings[arm, 1]
        if not settled[arm] and min(depths[arm], depths[leader]) > min(tested_at[arm], tested_at[leader]):
            settled[arm] = _is_behind(terms, leader, own, arm, _scaled(terms, prefixes, arm), terms.epsilon)
    for arm in range(len(depths)):
        tested_at[arm] = depths[arm]
    return new_floor


@lazy_kernel(most_numbers=_MOST_CELLS_UNCOMPILED)
def _least_epsilons(terms: _Terms, prefixes: Prefixes, leader: int) -> Floats:
    epsilons = np.zeros(len(prefixes.counts))
    own = _scaled(terms, prefixes, leader)
    floor = mean_floor_after(terms.first_unseen[leader], own, terms.floor_risk, terms.table_size, 0.0)
    for arm in range(len(epsilons)):
        other = _scaled(terms, prefixes, arm)
        failing = -1
        passing = 0 if arm == leader else _STEPS
        while passing - failing > 1:
            middle = (failing + passing) // 2
            epsilon = middle / _STEPS
            if _is_below(terms, arm, other, floor + epsilon) or _is_behind(terms, leader, own, arm, other, epsilon):
                passing = middle
            else:
                failing = middle
        epsilons[arm] = passing / _STEPS
    return epsilons


@lazy_kernel(most_numbers=_MOST_CELLS_UNCOMPILED)
def _is_below(terms: _Terms, arm: int, scores: Floats, ceiling: float) -> bool:
    return _rejects_after(terms.first_unseen[arm], 1 - scores, 1 - ceiling, terms.ceiling_risk, terms.table_size)


@lazy_kernel(most_numbers=_MOST_CELLS_UNCOMPILED)
def _is_behind(terms: _Terms, leader: int, own: Floats, arm: int, other: Floats, epsilon: float) -> bool:
    """Return whether the items that both arms have prove that the other is ahead of the leader by epsilon at most."""
    shared = min(len(own), len(other))
    seen = max(terms.first_unseen[leader], terms.first_unseen[arm])
    return _rejects_after(
        seen, (1 + own[:shared] - other[:shared]) / 2, (1 - epsilon) / 2, terms.pair_risk, terms.table_size
    )


@lazy_kernel(most_numbers=_MOST_CELLS_UNCOMPILED)
def _scaled(terms: _Terms, prefixes: Prefixes, arm: int) -> Floats:
    start = prefixes.starts[arm]
    return (prefixes.values[start : start + prefixes.counts[arm]] - terms.low) / terms.width
