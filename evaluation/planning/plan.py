"""What a run is to do: problems, agents and episodes, all checked before any work starts."""

import copy
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bandit_envs.agents.agent import Agent, BuiltIn, check_question, claims_delta, guarantee_of, is_asked, may_use_past
from bandit_envs.agents.policies.models import ModelAgent, is_model
from bandit_envs.agents.registry import AGENTS, built_in, checked_agent, make_agent
from bandit_envs.arms.family import check_assumptions, is_surely_gaussian
from bandit_envs.arms.linear import stands_for_any
from bandit_envs.episodes.scenario import Scenario, make_scenario
from bandit_envs.evaluation.planning.options import EPISODES, MOST_EPISODES, PlanOptions
from bandit_envs.evaluation.text import printable
from bandit_envs.game.guarantee import Assumption, Guarantee
from bandit_envs.game.problem import Problem, with_named_items
from bandit_envs.game.refusals import Refusal, UnmetAssumption, WrongQuestion
from bandit_envs.inputs import checks
from bandit_envs.inputs.options import REQUIRED, Options
from bandit_envs.inputs.specs import parse_spec
from bandit_envs.inputs.user_code import load_object
from bandit_envs.questions.registry import checked_id, question_of, wrapped_id
from bandit_envs.warning_types import BanditWarning

MOST_AGENTS = 10**4
MOST_CHECKPOINTS = 1000
MOST_KEPT = 2 * 10**7  # This limits the arms times the checkpoints, since an episode keeps a number for each.
TRACKS = {"guaranteed": "samples", "budget": "regret", "bayes": "risk"}  # Each track ranks by one measure.
Sweep = dict[str, list[tuple[Any, Any]]]  # Each swept argument has its values, as pairs of a label and the value.


class SetupWarning(BanditWarning):
    """The run goes ahead, but is unlikely to give what its user wants."""


@dataclass
class Task:
    """One problem of a run."""

    label: str
    env_id: str
    arguments: Mapping[str, Any]
    family: str = ""  # The problems of one sweep share it.
    swept: dict[str, Any] = field(default_factory=dict)
    checkpoints: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.arguments = {key: value for key, value in self.arguments.items() if value is not None}
        given = dict(self.arguments)
        if isinstance(given.get("arms"), str):
            found = load_object(given["arms"])
            given["arms"] = found() if isinstance(found, type) else found
        self.scenario: Scenario = make_scenario(question_of(self.env_id), given)
        self.env_id = checked_id(self.env_id)

    @property
    def numbers_kept(self) -> int:
        """How many numbers the problem holds in memory: each arm's mean and place, and any table."""
        source = self.scenario.rewards.source
        tables = [part for part in source if isinstance(part, np.ndarray)] if isinstance(source, tuple) else []
        return 2 * self.scenario.problem.n_arms + sum(table.size for table in tables)

    @property
    def is_tied(self) -> bool:
        """Whether no amount of sampling could prove an answer."""
        scenario = self.scenario
        if scenario.problem.epsilon > 0 or scenario.problem.fixed_budget:
            return False
        if scenario.problem.design.can_be_exact:  # Paying for every cell settles it.
            return False
        return scenario.question.margin(scenario.problem, scenario.instance.example()) <= scenario.rounding


@dataclass
class Entrant:
    """An agent of a run, with the label of its results and the spec that it was made from, if any."""

    label: str
    agent: Agent
    spec: str | None = None

    @property
    def is_built_in(self) -> bool:
        return self.spec is not None and parse_spec(self.spec)[0] in AGENTS

    def with_required(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the given arguments, together with any others that the agent `requires`."""
        given = {key: value for key, value in arguments.items() if value is not None}
        required = dict(getattr(self.agent, "requires", {}))
        if "means" in given and stands_for_any(required.get("features")):  # A named instance brings its own.
            del required["features"]
        return required | given

    def declare(self, problem: Problem) -> tuple[Guarantee, bool]:
        """Return the agent's guarantee on a problem, and whether it is held to delta. Refuse what it cannot play."""
        agent = self.agent
        try:
            check_question(agent, problem)
            if isinstance(agent, BuiltIn):  # A user's reset might crash or hang, so it is left to a worker.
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

    def uses_past(self, problem: Problem) -> bool:
        """Say whether the agent may steer by the past of a problem that it can play."""
        if problem.past is None:
            return False
        agent = self.agent
        if isinstance(agent, BuiltIn):
            agent = copy.copy(agent)
            agent.reset(problem, np.random.default_rng(0))
        return may_use_past(agent)


def _how_to_declare(problem: Problem) -> str:
    covered = problem.design.assumption or (Assumption.GAUSSIAN if is_surely_gaussian(problem) else None)
    if covered is None:
        return ""
    return f'. A proof that covers these arms is declared as Guarantee(text, "proved", ["{covered}"])'


def _plays(kind: type[BuiltIn], problem: Problem) -> bool:
    return is_asked(kind.questions, problem) and isinstance(problem.design, kind.designs)


@dataclass
class Assignment(Options):
    """One agent on one problem."""

    task: Task
    entrant: Entrant
    episodes: int = EPISODES.field(default=REQUIRED)
    is_reference: bool = False  # This is true of an agent that a suite brings itself.

    def __post_init__(self) -> None:
        super().__post_init__()
        problem = with_named_items(self.task.scenario.problem)
        self.guarantee, self.claims_delta = self.entrant.declare(problem)
        self.uses_past = self.entrant.uses_past(problem)


@dataclass
class Plan:
    """Every assignment of a run, and what is needed to print the command that repeats it."""

    title: str
    assignments: list[Assignment]
    seed: int
    suite: str | None = None  # This is its name or path, as typed.
    track: str | None = None
    episodes: int | None = None  # It is set if the user gave it in place of a suite's own.
    checkpoints: list[int] = field(default_factory=list)
    shuffle: bool = True
    references: bool = True  # If this is false, a suite's own agents do not play.
    sweep: Sweep = field(default_factory=dict)  # It is empty for a suite. The values are as `typable` gives them.
    tasks: list[Task] = field(default_factory=list)  # By default, these are the problems that some agent plays.

    def __post_init__(self) -> None:
        self.seed = PlanOptions(seed=self.seed).seed
        episodes = sum(assignment.episodes for assignment in self.assignments)
        checks.integer("the number of episodes in one run", episodes, 1, MOST_EPISODES)
        self.tasks = self.tasks or list({each.task.label: each.task for each in self.assignments}.values())

    def set_checkpoints(self, checkpoints: Any) -> None:
        """Give each problem the checkpoints that lie within its budget."""
        self.checkpoints = _checked_checkpoints(checkpoints, [task.scenario.problem for task in self.tasks])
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


def _checked_checkpoints(given: Any, problems: list[Problem]) -> list[int]:
    """Return them in rising order. Among several problems, a checkpoint need only be within the largest budget."""
    if given is None:
        return []
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    listed = checks.at_most("checkpoints", given, MOST_CHECKPOINTS) if is_list else [given]
    checkpoints = sorted({checks.integer("each checkpoint", each, 0) for each in listed})
    budget = max(problem.budget for problem in problems)
    if checkpoints and checkpoints[-1] > budget:
        raise ValueError(f"the checkpoint {checkpoints[-1]:,} is beyond the budget of {budget:,} pulls")
    n_arms = max(problem.n_arms for problem in problems)
    checks.integer(f"the number of checkpoints, for {n_arms:,} arms,", len(checkpoints), 0, MOST_KEPT // n_arms)
    return checkpoints


def entrants_of(agents: Any, env_id: str | None = None) -> list[Entrant]:
    """Make entrants of specs, agents, their classes and models: one, a list, or a mapping from labels to those.

    A model plays under the wrapper of `env_id`.
    """
    if isinstance(agents, dict):
        return [_entrant(agent, str(label), env_id) for label, agent in agents.items()]
    is_list = isinstance(agents, Iterable) and not isinstance(agents, str)
    listed = checks.at_most("agents", agents, MOST_AGENTS) if is_list else [agents]
    entrants: dict[str, Entrant] = {}
    for agent in listed:
        entrant = _entrant(agent, None, env_id)
        if entrant.label in entrants and entrant.spec is not None:
            raise ValueError(f"the agent {entrant.label} is given twice")
        name = entrant.label
        number = 1
        while entrant.label in entrants:
            number += 1
            entrant.label = f"{name} #{number}"
        entrants[entrant.label] = entrant
    return list(entrants.values())


def _entrant(agent: Any, label: str | None, env_id: str | None) -> Entrant:
    if isinstance(agent, str):
        made = make_agent(agent)
        if env_id and hasattr(made, "check_id"):  # A model's file knows the id that it was trained on.
            made.check_id(checked_id(env_id))
        return Entrant(label or agent, made, agent)
    if isinstance(agent, type):
        checks.keywords(agent.__name__, agent, {})
        agent = agent()
    if is_model(agent):
        agent = ModelAgent(agent, env_id)
    name = getattr(agent, "name", None)
    label = label or (name if isinstance(name, str) else type(agent).__name__)
    return Entrant(label, checked_agent(agent, label))


def default_track(assignments: list[Assignment]) -> str:
    return "budget" if all(each.task.scenario.problem.fixed_budget for each in assignments) else "guaranteed"


def track_of(env_id: str) -> str | None:
    """Return the track that an id brings with it, if any."""
    wrapped = wrapped_id(env_id)
    return wrapped.track if wrapped else None


def required_entrants(agents: Any, env_id: str) -> list[Entrant]:
    entrants = entrants_of(agents, env_id)
    if not entrants:
        raise ValueError("give at least one agent, such as auto; `bandit-envs list` names them")
    return entrants


def plan_one(env_id: str, agents: Any, episodes: int, seed: int, arguments: Mapping[str, Any]) -> Plan:
    """Plan a run of a single problem."""
    env_id = checked_id(env_id)
    entrants = required_entrants(agents, env_id)
    task = Task(env_id, env_id, arguments)
    return Plan(env_id, [Assignment(task, entrant, episodes) for entrant in entrants], seed, track=track_of(env_id))
