"""What a run is to do: problems, agents and episodes, all checked before any work starts."""

import copy
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bandit_envs.agents.agent import Agent, BuiltIn, check_question, claims_delta, guarantee_of, is_asked
from bandit_envs.agents.registry import AGENTS, built_in, checked_agent, make_agent
from bandit_envs.arms.family import check_assumptions, is_surely_gaussian
from bandit_envs.arms.linear import stands_for_any
from bandit_envs.evaluation.planning.checkpoints import checked_checkpoints
from bandit_envs.evaluation.planning.sweeps import Sweep
from bandit_envs.evaluation.report.escaping import printable
from bandit_envs.game.guarantee import Assumption, Guarantee
from bandit_envs.game.problem import TABLE, Problem
from bandit_envs.game.refusals import Refusal, UnmetAssumption, WrongQuestion
from bandit_envs.game.scenario import Scenario, make_scenario
from bandit_envs.inputs import checks
from bandit_envs.inputs.specs import parse_spec
from bandit_envs.inputs.user_code import load_object
from bandit_envs.questions.registry import question_of
from bandit_envs.warning_types import BanditWarning

DEFAULT_EPISODES = 100
MOST_EPISODES = 10**7  # in one run, over all its problems and agents
MOST_AGENTS = 10**4
TRACKS = {"guaranteed": "samples", "budget": "regret", "bayes": "risk"}  # and what each ranks by


class SetupWarning(BanditWarning):
    """The run goes ahead, but is unlikely to give what its user wants.

    Example:
        >>> import warnings
        >>> from bandit_envs.evaluation import evaluate
        >>> with warnings.catch_warnings(record=True, action="always") as caught:
        ...     results = evaluate("BestArm-v0", "random", means=[1, 1], episodes=1, jobs=1)
        >>> caught[0].category.__name__, str(caught[0].message).partition(",")[0]
        ('SetupWarning', 'BestArm-v0 has a tie that no sample can settle')
    """


@dataclass
class Task:
    """One problem of a run."""

    label: str
    env_id: str
    arguments: Mapping[str, Any]
    family: str = ""  # the problems of one sweep share it
    swept: dict[str, Any] = field(default_factory=dict)
    checkpoints: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.arguments = {key: value for key, value in self.arguments.items() if value is not None}
        given = dict(self.arguments)
        if isinstance(given.get("arms"), str):
            found = load_object(given["arms"])
            given["arms"] = found() if isinstance(found, type) else found
        self.scenario: Scenario = make_scenario(question_of(self.env_id), given)
        self.env_id = self.scenario.question.env_id

    @property
    def numbers_kept(self) -> int:
        """It keeps each arm's mean and place, and any table."""
        source = self.scenario.rewards.source
        tables = [part for part in source if isinstance(part, np.ndarray)] if isinstance(source, tuple) else []
        return 2 * self.scenario.problem.n_arms + sum(table.size for table in tables)

    @property
    def is_tied(self) -> bool:
        """Whether no amount of sampling could prove an answer."""
        scenario = self.scenario
        if scenario.problem.epsilon > 0 or scenario.problem.fixed_budget:
            return False
        if scenario.problem.paired and scenario.problem.target == TABLE:  # paying for every cell settles it
            return False
        return scenario.question.margin(scenario.problem, scenario.instance.example()) <= scenario.rounding


@dataclass
class Entrant:
    label: str
    agent: Agent
    spec: str | None = None

    @property
    def is_built_in(self) -> bool:
        return self.spec is not None and parse_spec(self.spec)[0] in AGENTS

    def with_required(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments that its agent `requires`, and over them those that were given."""
        given = {key: value for key, value in arguments.items() if value is not None}
        required = dict(getattr(self.agent, "requires", {}))
        if "means" in given and stands_for_any(required.get("features")):  # a named instance brings its own
            del required["features"]
        return required | given

    def declare(self, problem: Problem) -> tuple[Guarantee, bool]:
        """Its guarantee on a problem and whether it is held to delta there, or a `Refusal` if it cannot play."""
        agent = self.agent
        try:
            check_question(agent, problem)
            if isinstance(agent, BuiltIn):  # a user's reset might crash or hang, so it is left to a worker
                agent = copy.copy(agent)
                agent.reset(problem, np.random.default_rng(0))
            check_assumptions(guarantee_of(agent), problem)
        except WrongQuestion as error:
            others = ", ".join(name for name in AGENTS if _plays(built_in(name), problem))
            raise WrongQuestion(f"{self.label}: {error}; for that, choose from: {others}") from None
        except ValueError as error:
            kind = type(error) if isinstance(error, Refusal) else Refusal
            is_users_proof = isinstance(error, UnmetAssumption) and not isinstance(agent, BuiltIn)
            hint = _how_to_declare(problem) if is_users_proof and guarantee_of(agent).bounds_error else ""
            raise kind(f"{self.label}: {error}{hint}") from None
        return guarantee_of(agent), claims_delta(agent, problem)


def _how_to_declare(problem: Problem) -> str:
    if not (problem.paired or is_surely_gaussian(problem)):
        return ""
    covered = Assumption.SHARED_ITEMS if problem.paired else Assumption.GAUSSIAN
    return f'. A proof that covers these arms is declared as Guarantee(text, "proved", ["{covered}"])'


def _plays(kind: type[BuiltIn], problem: Problem) -> bool:
    return is_asked(kind.questions, problem) and problem.paired in kind.pairings


@dataclass
class Assignment:
    """One agent on one problem."""

    task: Task
    entrant: Entrant
    episodes: int
    is_reference: bool = False  # whether a suite brings this agent itself

    def __post_init__(self) -> None:
        self.episodes = checks.integer("episodes", self.episodes, 1, MOST_EPISODES)
        self.guarantee, self.claims_delta = self.entrant.declare(self.task.scenario.problem)


@dataclass
class Plan:
    title: str
    assignments: list[Assignment]
    seed: int
    suite: str | None = None  # its name or path, as typed
    track: str | None = None
    episodes: int | None = None  # if given in place of a suite's own
    checkpoints: list[int] = field(default_factory=list)
    shuffle: bool = True
    references: bool = True  # whether a suite's own agents play
    sweep: Sweep = field(default_factory=dict)  # if there is one outside a suite, as `typable` gives it
    tasks: list[Task] = field(default_factory=list)  # by default, those that somebody plays

    def __post_init__(self) -> None:
        self.seed = checks.integer("seed", self.seed, 0, 2**63 - 1)
        episodes = sum(assignment.episodes for assignment in self.assignments)
        checks.integer("the number of episodes in one run", episodes, 1, MOST_EPISODES)
        self.tasks = self.tasks or list({each.task.label: each.task for each in self.assignments}.values())

    def look_at(self, checkpoints: Any) -> None:
        """Give each problem the checkpoints that lie within its budget."""
        self.checkpoints = checked_checkpoints(checkpoints, [task.scenario.problem for task in self.tasks])
        for task in self.tasks:
            task.checkpoints = [pulls for pulls in self.checkpoints if pulls <= task.scenario.problem.budget]

    def keep_order(self) -> None:
        self.shuffle = False
        for task in self.tasks:
            task.scenario = replace(task.scenario, instance=replace(task.scenario.instance, keeps_order=True))

    def warn_of_ties(self) -> None:
        for task in self.tasks:
            if task.is_tied:
                warnings.warn(
                    f"{printable(task.label)} has a tie that no sample can settle, so with epsilon 0 a careful agent "
                    "runs to the budget and ends undecided; give an epsilon above 0, such as --epsilon 0.01",
                    SetupWarning,
                    stacklevel=4,
                )


def checked_timeout(timeout: float | None) -> float | None:
    return None if timeout is None else checks.number("timeout", timeout, 0, 1e9, strict=True)


def entrants_of(agents: Any) -> list[Entrant]:
    """From specs, agents and their classes, or a mapping from labels to those."""
    if isinstance(agents, dict):
        return [_entrant(agent, str(label)) for label, agent in agents.items()]
    is_list = isinstance(agents, Iterable) and not isinstance(agents, str)
    listed = checks.at_most("agents", agents, MOST_AGENTS) if is_list else [agents]
    entrants: dict[str, Entrant] = {}
    for agent in listed:
        entrant = _entrant(agent, None)
        if entrant.label in entrants and entrant.spec is not None:
            raise ValueError(f"the agent {entrant.label} is given twice")
        name = entrant.label
        number = 1
        while entrant.label in entrants:
            number += 1
            entrant.label = f"{name} #{number}"
        entrants[entrant.label] = entrant
    return list(entrants.values())


def _entrant(agent: Any, label: str | None) -> Entrant:
    if isinstance(agent, str):
        return Entrant(label or agent, make_agent(agent), agent)
    if isinstance(agent, type):
        checks.keywords(agent.__name__, agent, {})
        agent = agent()
    name = getattr(agent, "name", None)
    label = label or (name if isinstance(name, str) else type(agent).__name__)
    return Entrant(label, checked_agent(agent, label))
