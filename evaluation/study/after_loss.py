"""Who takes over from an agent once it would need a lost reward. docs/live-proofs.md has the proofs.

No agent is shown a filled-in reward. These tests hold at any counts, and give each lost reward its worst value.
"""

from itertools import islice

import numpy as np

from bandit_envs.agents.cheapest.on_items import to_one_depth
from bandit_envs.agents.paired.paired_race import batch_size, next_pulls
from bandit_envs.arrays import Bools, Floats, Ints, as_rewards
from bandit_envs.evaluation.study.races import pull_of
from bandit_envs.evaluation.study.rewards import ToldRewards
from bandit_envs.evaluation.verdict.findings import arms_in
from bandit_envs.game.cells import Cells
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays, Stats, with_lost_rewards
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.cheapest import Cheapest
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.questions.threshold import Threshold
from bandit_envs.questions.top_k import TopK
from bandit_envs.stopping.certificate import Certificate
from bandit_envs.stopping.cheapest import CheapestByPairs, CheapestOnItems
from bandit_envs.stopping.order import TopKRule
from bandit_envs.stopping.threshold import ThresholdRule

_RULES: dict[str, type[TopKRule | ThresholdRule]] = {
    BestArm.name: TopKRule,
    TopK.name: TopKRule,
    Threshold.name: ThresholdRule,
}
QUESTIONS_AFTER_A_LOSS = (*_RULES, Cheapest.name)


class AfterLoss:
    """It reads each arm's rewards as far as the game has played them, and answers None once no pull could help."""

    def __init__(self, problem: Problem, told: ToldRewards, tie_breaks: Floats, *, minimize: bool) -> None:
        assert problem.bounds is not None
        self._problem = problem
        self._bounds = problem.bounds
        self._told = told
        self._tie_breaks = tie_breaks
        self._minimize = minimize
        self._question = QUESTIONS[problem.question]
        self._played: dict[int, Floats] = {}  # These are the rewards of each arm that has lost one, which is NaN.

    def act(self, stats: Stats) -> Move | None:
        raise NotImplementedError

    def _told_and_lost(self, stats: Stats) -> tuple[StatArrays, Ints]:
        """Return the statistics of the played rewards that were told, and each arm's number of lost ones."""
        told = StatArrays(stats.counts.copy(), stats.means.copy(), stats.variances.copy())
        for arm in self._told.lost_pulls:
            if len(self._played.get(arm, ())) != stats.counts[arm]:
                rewards = np.array(self._told.prefixes[arm][: stats.counts[arm]])
                self._played[arm] = as_rewards(rewards, self._bounds) if self._minimize else rewards
        for arm, rewards in self._played.items():
            known = rewards[~np.isnan(rewards)]
            told.counts[arm] = len(known)
            told.means[arm], told.variances[arm] = (known.mean(), known.var()) if len(known) else (self._bounds[0], 0)
        return told, stats.counts - told.counts

    def _at_worst_for(self, leader: int, stats: Stats) -> StatArrays:
        """Return the scores on shared items, with a lost cell at its lowest for this arm and its highest for others."""
        scores = [stats.scores(arm) for arm in range(self._problem.n_arms)]
        means = stats.means.copy()
        for arm, rewards in self._played.items():
            scores[arm] = np.nan_to_num(rewards, nan=self._bounds[arm != leader])
            means[arm] = scores[arm].mean()
        return StatArrays(stats.counts, means, stats.variances, cells=(Cells.of(scores),))


class OnIndependentArms(AfterLoss):
    def __init__(self, problem: Problem, told: ToldRewards, tie_breaks: Floats, *, minimize: bool) -> None:
        super().__init__(problem, told, tie_breaks, minimize=minimize)
        self._rule = _RULES[problem.question](problem, late=True)

    def act(self, stats: Stats) -> Move:
        told, lost = self._told_and_lost(stats)
        picks = self._question.leaders(self._problem, told.counts[None], told.means[None], self._tie_breaks[None])[0]
        is_picked = np.isin(np.arange(len(lost)), arms_in(self._question, picks))
        needed = self._rule.unproved(with_lost_rewards(told, lost, self._bounds, is_high=~is_picked), picks)
        return pull_of(needed, stats.counts) or Answer(self._question.encoding.choice(picks))


class OnSharedItems(AfterLoss):
    """It plays as `paired-race` does. A lost cell is at its lowest for a leader, and at its highest for its rivals."""

    def __init__(self, problem: Problem, told: ToldRewards, tie_breaks: Floats, *, minimize: bool) -> None:
        super().__init__(problem, told, tie_breaks, minimize=minimize)
        self._certificate = Certificate(problem)

    def act(self, stats: Stats) -> Move | None:
        problem = self._problem
        told, _ = self._told_and_lost(stats)
        leaders = self._certificate.leaders(told, self._tie_breaks)
        unsettled = np.concatenate([self._unsettled_by(leader, stats) for leader in leaders.tolist()])
        unsettled[:, leaders] = False
        if not unsettled.any():
            return Answer(self._question.encoding.choice(leaders))
        seen = told._replace(counts=stats.counts)
        pulls = next_pulls(self._certificate, seen, leaders, unsettled, problem.design.most_pulls, self._tie_breaks)
        batch = list(islice(pulls, batch_size(problem, stats.total)))
        return Pull(*np.unique(batch, return_counts=True)) if batch else None

    def _unsettled_by(self, leader: int, stats: Stats) -> Bools:
        return self._certificate.unsettled(self._at_worst_for(leader, stats), np.array([leader]))


class ForTheCheapest(AfterLoss):
    """In each test, a lost reward is at its lowest for the arm that judges, and at its highest for the other."""

    def __init__(self, problem: Problem, told: ToldRewards, tie_breaks: Floats, *, minimize: bool) -> None:
        super().__init__(problem, told, tie_breaks, minimize=minimize)
        self._rule = (CheapestByPairs if problem.design.is_independent else CheapestOnItems)(problem, late=True)

    def act(self, stats: Stats) -> Move | None:
        told, lost = self._told_and_lost(stats)
        design = self._problem.design

        def evidence(judge: int) -> StatArrays:
            if design.is_independent:
                return with_lost_rewards(told, lost, self._bounds, is_high=np.arange(len(lost)) != judge)
            return self._at_worst_for(judge, stats)

        picks, needed = self._rule.review_by(told._replace(counts=stats.counts), self._tie_breaks, evidence)
        if not needed.any():
            return Answer(int(picks[0]))
        if design.is_independent:
            return pull_of(needed, stats.counts)
        return to_one_depth(needed, stats.counts, design.most_pulls)


def after_a_loss(problem: Problem) -> type[AfterLoss]:
    if problem.question == Cheapest.name:
        return ForTheCheapest
    return OnIndependentArms if problem.design.is_independent else OnSharedItems
