"""What changes once arms have joined a study under way. docs/live-proofs.md has the proof."""

from dataclasses import replace

from bandit_envs.agents.agent import Agent
from bandit_envs.agents.paired.paired_race import PairedRace
from bandit_envs.agents.ranking.pair_race import PairRace
from bandit_envs.agents.threshold.threshold_race import ThresholdRace
from bandit_envs.game.problem import Problem
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.questions.top_k import TopK


class _PairRaceAtAnyCounts(PairRace):
    late = True


class _ThresholdRaceAtAnyCounts(ThresholdRace):
    late = True


def with_stages_delta(problem: Problem, added: int) -> Problem:
    """The stages after the first addition share one delta."""
    return replace(problem, delta=problem.delta / (added * (added + 1))) if added else problem


def with_verdicts_delta(problem: Problem, added: int) -> Problem:
    """For a rule that divides delta among k (n_arms - k) pairs. Added arms may be in the top, so there are more."""
    staged = with_stages_delta(problem, added)
    if not (added and (_is_judged_by_pairs(problem) or problem.seen_items)) or problem.k == problem.n_arms:
        return staged
    share = problem.k * (problem.n_arms - problem.k) / ((problem.k + added) * (problem.n_arms - 1))
    return replace(staged, delta=share * staged.delta)


def race_after(problem: Problem, added: int) -> tuple[Problem, Agent]:
    """An agent that can go on from any counts, and the problem that it has to be given."""
    problem = with_verdicts_delta(problem, added)
    if _is_judged_by_pairs(problem):
        return replace(problem, question=TopK.name, fixed_budget=False), _PairRaceAtAnyCounts()
    return problem, PairedRace() if problem.paired else _ThresholdRaceAtAnyCounts()


def _is_judged_by_pairs(problem: Problem) -> bool:
    return not (problem.paired or QUESTIONS[problem.question].takes("threshold"))
