"""When duels may stop: once an arm has settled all others, or once every arm is beaten. docs/proofs.md says why."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.guarantee import ERROR_CLAIM, Assumption, proved
from bandit_envs.game.pairs import LOSS, LOST, TIE, WIN, as_matrix, contestants_tie_breaks, of_pairs, pairs_of
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import jit_method, kernel, lazy_kernel
from bandit_envs.stopping.mixture import BERNOULLI, ArmSummary
from bandit_envs.stopping.pair import beats
from bandit_envs.stopping.rule import Review, StoppingRule
from bandit_envs.stopping.wins import IS_BEATEN, SETTLES, WinTest, doubt_from, shows, win_test

PROVED_FOR_DUELS = proved(f"{ERROR_CLAIM}, with no rating model and whether or not a winner exists", Assumption.BOUNDED)
_BISECTIONS = 14


class Evidence(Protocol):
    """Evidence is a NamedTuple of all pairs' counts, which knows the test that suits how they were gathered."""

    @property
    def counts(self) -> Ints:
        """The outcomes of each row against each column."""

    def proves(self, test: WinTest, claim: int, arm: int, rival: int) -> bool: ...


@jit_method
def proves(evidence: Evidence, test: WinTest, claim: int, arm: int, rival: int) -> bool:
    return evidence.proves(test, claim, arm, rival)


class Pooled(NamedTuple):
    """The order of showing was drawn at random, so it is left out of account."""

    counts: Ints

    def proves(self, test: WinTest, claim: int, arm: int, rival: int) -> bool:
        own = self.counts[arm, rival]
        return shows(test, claim, own[WIN], own[TIE], own[LOSS], own[LOST])


class BySeat(NamedTuple):
    """The row was shown first. An arm is ahead if it scores more in the first seat than its rival does there."""

    counts: Ints

    def proves(self, test: WinTest, claim: int, arm: int, rival: int) -> bool:
        high, low, margin = (arm, rival, test.credit) if claim == SETTLES else (rival, arm, -test.credit)
        first, second = _summary(self.counts[high, low]), _summary(self.counts[low, high])
        return beats(BERNOULLI, first, second, margin, test.levels[claim])


@kernel
def _summary(outcomes: Ints) -> ArmSummary:
    votes = float(outcomes[WIN] + outcomes[TIE] + outcomes[LOSS])
    return ArmSummary(votes, (outcomes[WIN] + outcomes[TIE] / 2) / max(votes, 1.0), votes)


@lazy_kernel()
def claims_shown(evidence: Evidence, test: WinTest) -> Bools:
    """Return, for each claim, whether it is proved of each row against each column. An arm has settled itself."""
    size = len(evidence.counts)
    is_shown = np.zeros((2, size, size), np.bool_)
    for claim in range(2):
        for arm in range(size):
            for rival in range(size):
                is_shown[claim, arm, rival] = (
                    claim == SETTLES if arm == rival else proves(evidence, test, claim, arm, rival)
                )
    return is_shown


@lazy_kernel()
def least_epsilons(evidence: Evidence, test: WinTest, arm: int) -> Floats:
    """Return the least epsilon at which an arm would have settled each rival. Any rival is settled at 0.5."""
    epsilons = np.zeros(len(evidence.counts))
    for rival in range(len(epsilons)):
        too_little, enough, credit = 0.0, 1.0, 0.0
        for _ in range(_BISECTIONS):
            if rival == arm or proves(evidence, WinTest(credit, test.levels), np.int64(SETTLES), arm, rival):  # type: ignore[arg-type]
                enough = credit
            else:
                too_little = credit
            if enough == 0:
                break
            credit = (too_little + enough) / 2
        epsilons[rival] = enough / 2
    return epsilons


@kernel
def outcomes_from(count: Any, mean: Any, variance: Any) -> tuple[Any, Any, Any]:
    """Return the wins, ties and losses behind a pair's statistics, or the same for arrays. Ties lower the variance."""
    ties = np.rint(4 * count * (mean * (1 - mean) - variance))
    wins = np.rint(count * mean - ties / 2)
    return wins, ties, count - wins - ties


class DuelRule(StoppingRule):
    """The pairs that it needs are those of the least doubted arm with the rivals that it has not settled."""

    guarantee = PROVED_FOR_DUELS

    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        super().__init__(problem, episodes, late=late)
        assert problem.n_contestants is not None
        self._size = problem.n_contestants
        self._test = win_test(self._size, problem.delta, problem.epsilon)

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        wins, ties, losses = outcomes_from(seen.counts, seen.means, seen.variances)
        won, tied = as_matrix(wins, losses, 0), as_matrix(ties, ties, 0)
        conceded = won.transpose(0, 2, 1)
        outcomes = np.stack([won, tied, conceded, 0 * won], axis=-1).astype(np.int64, order="C")
        is_shown = np.array([claims_shown(Pooled(each), self._test) for each in outcomes], bool)
        is_shown = is_shown.reshape(len(won), 2, self._size, self._size)
        has_won, is_beaten = is_shown[:, SETTLES].all(axis=-1), is_shown[:, IS_BEATEN].any(axis=-1)
        doubts = doubt_from(won, conceded, self._test.credit * (won + tied + conceded) / 4).sum(axis=-1)
        leaders = np.lexsort((contestants_tie_breaks(tie_breaks), doubts, is_beaten, ~has_won))[:, :1]
        is_cycle = np.all(is_beaten, axis=1, keepdims=True)
        firsts, seconds = pairs_of(self._size).T
        is_open = ~is_shown[:, SETTLES]
        needed = ((firsts == leaders) & of_pairs(is_open)) | ((seconds == leaders) & is_open[:, seconds, firsts])
        return Review(np.where(is_cycle, self._size, leaders), needed & ~is_cycle)
