"""A search for an instance on which an agent is wrong more often than delta.

Each stage keeps the instances that look worst, fixes their numbers of episodes, and tests them on fresh seeds. The
exact binomial tests share one level by Bonferroni's correction, so the search itself cannot raise a false alarm.
"""

import math
from typing import Any

from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.auditing.findings import Audit, conclude
from bandit_envs.evaluation.auditing.hard_instances import hard_instances
from bandit_envs.evaluation.auditing.trials import Auditor, Trial, accepted
from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.execution.runner import count_jobs
from bandit_envs.evaluation.planning.options import AuditOptions
from bandit_envs.evaluation.planning.plan import entrants_of
from bandit_envs.inputs.arguments import Arguments
from bandit_envs.inputs.options import spelled_out
from bandit_envs.questions.registry import question_of

FALSE_ALARM = 0.01
_STAGES = 4
_FINALISTS = 2  # This many instances reach the last stage.
_MOST_EPISODES = 10**6  # An instance gets no more than this in one stage.


@spelled_out(AuditOptions, passed_on=Arguments)
def audit(env_id: str, agent: Any, **arguments: Any) -> Audit:
    """Search for an instance on which an agent is wrong more often than delta.

    An agent that keeps its promise is accused in at most 1% of audits. The number of episodes follows the machine's
    speed, so two audits with one seed may differ. The finding's `command` repeats its episodes exactly. A slow agent
    can take several times `seconds`, since each instance needs some episodes.

    Args:
        env_id: The environment, such as "BestArm-v0".
        agent: A spec, an agent or its class.
        **arguments: The environment's. Those given are held fixed, and the search varies the others. With
            `paired`, or for an agent that `requires` it, the instances are tables of shared items, for both targets.
            With `sigma="unknown"` their variances differ, and with `features="any"` they are linear arms.

    Raises:
        AgentError: If the agent fails in an episode.
        ValueError: If it refuses every instance.

    Example:
        >>> from bandit_envs.evaluation import audit
        >>> audit("MeanSign-v0", "random", means=0.6, seconds=1, jobs=1).violated
        True
    """
    options, arguments = AuditOptions.split(arguments)
    (entrant,) = entrants_of([agent])
    question = question_of(env_id)
    held = entrant.with_required(arguments)
    auditor = Auditor(question.env_id, entrant, options.jobs, options.timeout)
    all_trials = [Trial(instance) for instance in hard_instances(question, held)]
    auditor.choose_budgets(all_trials, budget_is_held="budget" in held or bool(held.get("paired")))
    tried = accepted(all_trials)
    if not tried:
        raise ValueError(
            f"{all_trials[0].refusal}. It plays none of the audit's instances; give the arguments it needs"
        )
    worst, level = _search(auditor, tried, options.seconds, options.seed)
    return conclude(auditor, held=held, all_trials=all_trials, tried=tried, worst=worst, level=level)


def _search(auditor: Auditor, trials: list[Trial], seconds: float, seed: int) -> tuple[Trial, float]:
    """Return the worst instance of the stage that ended the search, and the level of its test."""
    stage_seconds = seconds * count_jobs(auditor.jobs) / _STAGES
    with progress_bar(_STAGES) as advance:
        for stage in range(1, _STAGES + 1):
            share = stage_seconds / len(trials)
            sizes = [min(max(int(share / trial.seconds_per_episode), 2), _MOST_EPISODES) for trial in trials]
            auditor.play(trials, sizes, seed=(_STAGES + 1) * seed + stage)  # No other stage or audit has this seed.
            trials = accepted(trials)
            level = FALSE_ALARM / _STAGES / len(trials)
            worst = min(trials, key=lambda trial: trial.p_value)
            if worst.p_value < level or stage == _STAGES:
                break
            share_kept = (_FINALISTS / len(trials)) ** (1 / (_STAGES - stage))
            trials = _suspects(trials, math.ceil(len(trials) * share_kept), seconds)
            advance(1, f"{len(trials)} instances left")
    return worst, level


def _suspects(trials: list[Trial], count: int, seconds: float) -> list[Trial]:
    """Keep the most suspicious instances. Near ties show few answers, so they never take all the places."""
    ranked = sorted(trials, key=lambda trial: _suspicion(trial, seconds), reverse=True)
    decidable = [trial for trial in ranked if trial.is_decidable][:1]
    return [*decidable, *(trial for trial in ranked if trial not in decidable)][:count]


def _suspicion(trial: Trial, seconds: float) -> tuple[float, float, float]:
    """Rank an instance by the z-score that more episodes could give at a pessimistic error, then by that error.

    Among instances with no error so far, one whose episodes end in answers can still show one.
    """
    total = trial.total
    error = intervals.rate(total.wrong, total.episodes, alpha=0.5).high if total.wrong else 0.0
    z_score = max(error - trial.delta, 0) * math.sqrt(seconds / trial.seconds_per_episode / trial.delta)
    return z_score, error / trial.delta, -total.undecided / total.episodes
