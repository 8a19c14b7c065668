"""A search for an instance on which an agent is wrong more often than delta.

Each stage keeps the instances that look worst, fixes their numbers of episodes, and tests them on fresh seeds. The
exact binomial tests share one level by Bonferroni's correction, so the search itself cannot raise a false alarm.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Unpack

from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.auditing.hard_instances import hard_instances
from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.execution.rollout import Chunk
from bandit_envs.evaluation.execution.runner import count_jobs, run_works
from bandit_envs.evaluation.execution.schedule import Work
from bandit_envs.evaluation.harness import AgentError
from bandit_envs.evaluation.planning.plan import Assignment, Entrant, Task, entrants_of
from bandit_envs.evaluation.planning.repeat_command import command, typable
from bandit_envs.evaluation.report.escaping import printable
from bandit_envs.evaluation.report.grids import number
from bandit_envs.game.refusals import BudgetTooSmall, Refusal, WrongQuestion
from bandit_envs.inputs import checks
from bandit_envs.inputs.keywords import EnvKeywords, spelled_out
from bandit_envs.questions.registry import question_of

FALSE_ALARM = 0.01
_STAGES = 4
_EPISODE_SECONDS = 0.008  # the budget of an instance is raised until an episode would take longer
_LARGEST_BUDGET = 10**12
_MOST_EPISODES = 10**6  # of an instance in a stage


@dataclass
class Trial:
    """An instance, and the episodes played on it: in its last stage, and in all."""

    arguments: dict[str, Any]
    episodes: int = 0
    wrong: int = 0
    undecided: int = 0
    seconds: float = 0.0
    all_episodes: int = 0
    all_wrong: int = 0
    seed: int = 0
    refusal: str | None = None
    may_need_budget: bool = False  # whether a larger budget could overcome the refusal
    delta: float = 0.05

    @property
    def pace(self) -> float:
        return self.seconds / max(self.episodes, 1)


@dataclass(frozen=True)
class Audit:
    """`violated` says whether one was found. The rest is about the instance that did worst; `str` tells it all."""

    violated: bool
    instance: dict[str, Any]
    delta: float
    error: tuple[float, float, float]  # the estimate and its interval
    command: str
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@spelled_out
def audit(
    env_id: str,
    agent: Any,
    *,
    seconds: float = 50,
    seed: int = 0,
    jobs: int | None = None,
    timeout: float | None = None,
    **arguments: Unpack[EnvKeywords],
) -> Audit:
    """Test the claim "wrong with probability at most delta" for about `seconds`. The arguments given are held fixed."""
    seconds, seed = checks.number("seconds", seconds, 0, strict=True), checks.integer("seed", seed, 0, 10**15)
    timeout = None if timeout is None else checks.number("timeout", timeout, 0, 1e9, strict=True)
    (entrant,), question = entrants_of([agent]), question_of(env_id)
    held = {**getattr(entrant.agent, "requires", {}), **{k: v for k, v in arguments.items() if v is not None}}
    search = _Search(question.env_id, entrant, jobs, timeout)
    everyone = [Trial(each) for each in hard_instances(question, held)]
    trials = tried = search.size_up(everyone, "budget" in held)
    with progress_bar(_STAGES) as advance:
        for stage in range(_STAGES):
            share = seconds * count_jobs(jobs) / _STAGES / len(trials)
            sizes = [min(max(int(share / trial.pace), 2), _MOST_EPISODES) for trial in trials]
            trials = search.play(trials, sizes, (_STAGES + 1) * seed + stage + 1)
            level = FALSE_ALARM / _STAGES / len(trials)
            worst = min(trials, key=_p_value)
            if _p_value(worst) < level or stage == _STAGES - 1:
                break
            kept = math.ceil(len(trials) * (2 / len(trials)) ** (1 / (_STAGES - 1 - stage)))
            trials = sorted(trials, key=lambda trial: _promise(trial, seconds), reverse=True)[:kept]
            advance(1, f"{len(trials)} instances left")
    return _conclude(search, held, everyone, tried, worst, level)


class _Search:
    def __init__(self, env_id: str, entrant: Entrant, jobs: int | None, timeout: float | None) -> None:
        self.env_id, self.entrant, self._jobs, self._timeout = env_id, entrant, jobs, timeout

    def size_up(self, trials: list[Trial], budget_is_held: bool) -> list[Trial]:
        """Errors on near ties come late, so each instance gets the largest budget that the agent's speed allows."""
        growing = trials
        while growing:
            before = [trial.pace for trial in growing]
            self.play(growing, [4] * len(growing), 0)
            keep = []
            for trial, pace in zip(growing, before, strict=True):
                next_pace = trial.pace * (min(max(trial.pace / pace, 1), 10) if pace else 5)
                if trial.refusal:
                    wants_more = trial.may_need_budget
                else:
                    wants_more = trial.undecided > 0 and next_pace < _EPISODE_SECONDS
                if wants_more and not budget_is_held and trial.arguments["budget"] < _LARGEST_BUDGET:
                    trial.arguments = {**trial.arguments, "budget": 10 * trial.arguments["budget"]}
                    trial.all_episodes = trial.all_wrong = 0
                    keep.append(trial)
            growing = keep
        if all(trial.refusal for trial in trials):
            raise ValueError(
                f"{trials[0].refusal}. It plays none of the audit's instances; give the arguments it needs"
            )
        return [trial for trial in trials if not trial.refusal]

    def play(self, trials: list[Trial], sizes: list[int], seed: int) -> list[Trial]:
        works = {}
        for trial, size in zip(trials, sizes, strict=True):
            task = Task(self.env_id, self.env_id, trial.arguments)
            trial.episodes, trial.wrong, trial.undecided, trial.seconds = 0, 0, 0, 0.0
            trial.refusal, trial.seed, trial.delta = None, seed, task.scenario.problem.delta
            try:
                works[Work(Assignment(task, self.entrant, size), seed, [range(size)], self._timeout)] = trial
            except WrongQuestion:
                raise
            except Refusal as error:
                trial.refusal = str(error)
                trial.may_need_budget = isinstance(error, BudgetTooSmall)
        run_works(list(works), self._receiver(works), self._jobs)
        return [trial for trial in trials if not trial.refusal]

    def repeat(self, trial: Trial, **options: Any) -> str:
        arguments = {key: typable(value) for key, value in trial.arguments.items()}
        return command(self.env_id, {self.entrant.label: self.entrant.spec}, arguments, seed=trial.seed, **options)

    def _receiver(self, works: dict[Work, Trial]) -> Callable[[Work, Chunk], None]:
        def receive(work: Work, chunk: Chunk) -> None:
            trial, outcomes = works[work], [row.outcome for row in chunk.rows]
            if chunk.fault and not chunk.fault.is_refusal:
                again = self.repeat(trial, replay=chunk.fault.episode)
                account = f"{self.entrant.label} failed: {chunk.fault.message}. To replay that episode: {again}"
                raise AgentError(printable(account))
            if chunk.fault:
                trial.refusal = chunk.fault.message
                trial.may_need_budget = True  # a user's own ValueError does not say what it wants
            trial.episodes, trial.all_episodes = trial.episodes + len(outcomes), trial.all_episodes + len(outcomes)
            trial.wrong, trial.all_wrong = (
                trial.wrong + outcomes.count("wrong"),
                trial.all_wrong + outcomes.count("wrong"),
            )
            trial.undecided += outcomes.count("undecided")
            trial.seconds += chunk.seconds

        return receive


def _p_value(trial: Trial) -> float:
    return intervals.chance_of_as_many(trial.wrong, trial.episodes, trial.delta)


def _promise(trial: Trial, seconds: float) -> tuple[float, float]:
    """The z-score that more episodes could give if the error is a little above its estimate, then that error."""
    error = intervals.rate(trial.all_wrong, trial.all_episodes, 0.5).high if trial.all_wrong else 0.0
    return max(error - trial.delta, 0) * math.sqrt(seconds / trial.pace / trial.delta), error / trial.delta


def _visible_error(trial: Trial, level: float) -> float:
    """The true error that this stage's test would have caught nine times in ten."""
    needed = next(
        (hits for hits in range(int(trial.episodes * trial.delta), trial.episodes + 1)
         if intervals.chance_of_as_many(hits, trial.episodes, trial.delta) < level),
        trial.episodes,
    )  # fmt: skip
    return intervals.rate(max(needed - 1, 0), trial.episodes, 0.2).high


def _conclude(
    search: _Search, held: dict[str, Any], everyone: list[Trial], tried: list[Trial], worst: Trial, level: float
) -> Audit:
    violated = _p_value(worst) < level
    error = intervals.rate(worst.wrong, worst.episodes, 2 * level if violated else intervals.ALPHA)
    again = search.repeat(worst, episodes=worst.episodes)
    lines = [
        f"Audit of {search.entrant.label} on {search.env_id}: {sum(each.all_episodes for each in tried):,} episodes on "
        f"{len(tried)} instances.",
        f"Held fixed: {', '.join(f'{key}={typable(value)}' for key, value in held.items()) or 'nothing'}.",
    ]
    if len(tried) < len(everyone):
        refusal = next(trial.refusal for trial in everyone if trial.refusal)
        lines.append(f"It refused {len(everyone) - len(tried)} more instances ({refusal}).")
    value, low, high = (number(each, unlike=[worst.delta]) for each in error)
    counted = (
        f"wrong in {worst.wrong:,} of {worst.episodes:,} episodes, an error of {value} "
        f"[{low}, {high}] at delta = {worst.delta:g}; {worst.undecided:,} were undecided"
    )
    if violated:
        lines.append(f"VIOLATION: {counted}. The interval allows for the whole search.")
    else:
        loosest = max(tried, key=lambda trial: intervals.rate(trial.all_wrong, trial.all_episodes).high / trial.delta)
        ceiling = intervals.rate(loosest.all_wrong, loosest.all_episodes).high
        lines += [
            f"Result: no violation found. On the instance that looked worst it was {counted}.",
            f"There, an error of {number(_visible_error(worst, level))} would have been caught 9 times in 10. On the "
            f"least explored instance the error is below {number(ceiling)}, at delta = {loosest.delta:g}. Other "
            "instances, and errors after the budget, are not covered.",
        ]
    lines.append(f"To repeat that instance: {again}")
    return Audit(violated, worst.arguments, worst.delta, error, again, printable("\n".join(lines)))
