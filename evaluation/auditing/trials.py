"""Playing an agent on the audit's instances, and counting how it does."""

from dataclasses import dataclass, field
from typing import Any

from bandit_envs.episodes.scenario import Scenario
from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.execution.rollout import Chunk
from bandit_envs.evaluation.execution.runner import run_works
from bandit_envs.evaluation.execution.schedule import Work
from bandit_envs.evaluation.harness import AgentError
from bandit_envs.evaluation.planning.plan import Assignment, Entrant, Task
from bandit_envs.evaluation.planning.repeat_command import command, typable
from bandit_envs.evaluation.text import printable
from bandit_envs.game.refusals import BudgetTooSmall, Refusal, WrongQuestion

_EPISODE_SECONDS = 0.008  # An instance's budget is raised until an episode would take longer than this.
_DECIDABLE_EPISODE_SECONDS = 0.1  # This takes its place where it is worth waiting for an answer.
_NEAR_TIE = 0.05  # A margin below this many sigmas is a near tie.
_LARGEST_BUDGET = 10**12
_BUDGET_STEP = 10  # A budget is raised by this factor at a time.
_SIZING_EPISODES = 4


def cost_of(chunk: Chunk) -> float:
    """Return the chunk's cost in seconds.

    The clock enters an audit only here, so with a fixed cost an audit repeats exactly.
    """
    return chunk.seconds


@dataclass
class Counts:
    episodes: int = 0
    wrong: int = 0
    undecided: int = 0
    seconds: float = 0.0

    def add(self, chunk: Chunk) -> None:
        outcomes = [row.outcome for row in chunk.rows]
        self.episodes += len(outcomes)
        self.wrong += outcomes.count("wrong")
        self.undecided += outcomes.count("undecided")
        self.seconds += cost_of(chunk)


@dataclass
class Trial:
    """An instance, and the episodes played on it."""

    arguments: dict[str, Any]
    last: Counts = field(default_factory=Counts)  # This counts the last stage that played it.
    total: Counts = field(default_factory=Counts)  # This counts all stages at its present budget.
    seed: int = 0  # This is the seed of its last stage.
    delta: float = 0.05
    is_decidable: bool = True  # Where it is false, a careful agent is right to stay undecided.
    refusal: str | None = None
    may_need_budget: bool = False  # This says whether a larger budget could overcome the refusal.

    @property
    def seconds_per_episode(self) -> float:
        """The seconds that an episode took in the last stage."""
        return self.last.seconds / max(self.last.episodes, 1)

    @property
    def p_value(self) -> float:
        return intervals.chance_of_as_many(self.last.wrong, self.last.episodes, self.delta)


@dataclass
class Auditor:
    env_id: str
    entrant: Entrant
    jobs: int | None
    timeout: float | None

    def choose_budgets(self, trials: list[Trial], budget_is_held: bool) -> None:
        """Give each instance the largest budget that the agent's speed allows, since errors on near ties come late."""
        growing = trials
        while growing:
            earlier_times = [trial.seconds_per_episode for trial in growing]
            self.play(growing, [_SIZING_EPISODES] * len(growing), seed=0)
            if budget_is_held:
                return
            growing = [
                trial
                for trial, seconds_per_episode in zip(growing, earlier_times, strict=True)
                if _wants_more_budget(trial, seconds_per_episode)
            ]
            for trial in growing:
                trial.arguments = trial.arguments | {"budget": _BUDGET_STEP * trial.arguments["budget"]}
                trial.total = Counts()

    def play(self, trials: list[Trial], sizes: list[int], seed: int) -> None:
        """Play one stage, in which `sizes` gives the episodes of each instance."""
        works = {}
        for trial, size in zip(trials, sizes, strict=True):
            task = Task(self.env_id, self.env_id, trial.arguments)
            trial.last = Counts()
            trial.seed = seed
            trial.delta = task.scenario.problem.delta
            trial.is_decidable = _is_decidable(task.scenario)
            trial.refusal = None
            try:
                assignment = Assignment(task, self.entrant, size)
                works[Work(assignment, seed, [range(size)], self.timeout, with_bounds=False)] = trial
            except WrongQuestion:
                raise
            except Refusal as error:
                trial.refusal = str(error)
                trial.may_need_budget = isinstance(error, BudgetTooSmall)
        run_works(list(works), lambda work, chunk: self._receive(works[work], chunk), self.jobs)

    def command_for(self, trial: Trial, **options: int) -> str:
        arguments = {key: typable(value) for key, value in trial.arguments.items()}
        return command(self.env_id, {self.entrant.label: self.entrant.spec}, arguments, seed=trial.seed, **options)

    def _receive(self, trial: Trial, chunk: Chunk) -> None:
        if fault := chunk.fault:
            if not fault.is_refusal:
                replay = self.command_for(trial, replay=fault.episode)
                account = f"{self.entrant.label} failed: {fault.message}. To replay that episode: {replay}"
                raise AgentError(printable(account))
            trial.refusal = fault.message
            trial.may_need_budget = True  # A user's own ValueError does not say what the agent lacks.
        trial.last.add(chunk)
        trial.total.add(chunk)


def accepted(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if not trial.refusal]


def _is_decidable(scenario: Scenario) -> bool:
    problem = scenario.problem
    if not problem.design.is_independent:
        return problem.design.can_be_exact
    means = scenario.instance.fixed
    return problem.epsilon > 0 or means is None or scenario.question.margin(problem, means) > _NEAR_TIE * scenario.scale


def _wants_more_budget(trial: Trial, earlier_seconds: float) -> bool:
    if trial.arguments["budget"] >= _LARGEST_BUDGET:
        return False
    if trial.refusal:
        return trial.may_need_budget
    # The next step should slow it as the last one did.
    slowdown = (
        min(max(trial.seconds_per_episode / earlier_seconds, 1), _BUDGET_STEP) if earlier_seconds else _BUDGET_STEP / 2
    )
    patience = _DECIDABLE_EPISODE_SECONDS if trial.is_decidable else _EPISODE_SECONDS
    return trial.last.undecided > 0 and trial.seconds_per_episode * slowdown < patience
