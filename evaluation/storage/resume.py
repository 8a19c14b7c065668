"""Entering a plan in a store, which never mixes results that were made differently."""

from collections.abc import Callable

from bandit_envs import __version__
from bandit_envs.agents.registry import is_self_contained
from bandit_envs.evaluation.analysis.lower_bounds import account_of_bound
from bandit_envs.evaluation.analysis.measures import mean_by_bin
from bandit_envs.evaluation.planning.plan import Assignment, Plan, Task, entrants_of
from bandit_envs.evaluation.planning.repeat_command import typable
from bandit_envs.evaluation.storage import fingerprint
from bandit_envs.evaluation.storage.fingerprint import RESULTS_VERSION, Fingerprint, Fingerprints
from bandit_envs.evaluation.storage.records import EntryKey, EntryRecord, ProblemRecord, RunRecord
from bandit_envs.evaluation.storage.store import Store
from bandit_envs.game.problem import without_features

# Plays some of each entry's episodes again, and says what differs.
Recheck = Callable[[dict[EntryKey, Assignment]], dict[EntryKey, str]]
_MOST_NAMED = 6  # of the conflicts, in an error


def assignments_by_key(plan: Plan) -> dict[EntryKey, Assignment]:
    return {EntryKey(each.task.label, each.entrant.label): each for each in plan.assignments}


def enrol(store: Store, plan: Plan, prints: Fingerprints, overwrite: bool, recheck: Recheck) -> None:
    """What the plan contradicts is refused or, with `overwrite`, forgotten."""
    code = fingerprint.of_code() if prints.problems else ""
    with store.transaction():  # a refusal rolls everything back, the upgrade too
        store.upgrade()
        conflicts = _forget_other_version(store)
        conflicts += _forget_other_problems(store, prints)
        conflicts += _forget_other_agents(store, prints)
        if overwrite or not conflicts:
            conflicts += _forget_other_behaviour(store, plan, code, recheck)
        if conflicts and not overwrite:
            named = "; ".join(list(dict.fromkeys(conflicts))[:_MOST_NAMED])
            raise ValueError(
                f"that folder holds results that were made differently: {named}. "
                "`bandit-envs report` still reads them. Choose another folder, or give --overwrite to replace them"
            )
        _record(store, plan, prints, code)


def _forget_other_version(store: Store) -> list[str]:
    run = store.run()
    if run is None or run.results_version == RESULTS_VERSION:
        return []
    for label in store.problems():
        store.forget_problem(label)
    age = "an earlier" if run.results_version < RESULTS_VERSION else "a later"
    return [f"they are from {age} release of bandit-envs, which plays or measures some episodes differently"]


def _forget_other_problems(store: Store, prints: Fingerprints) -> list[str]:
    conflicts = []
    for label, stored in store.problems().items():
        if label in prints.problems:
            changes = fingerprint.changes(stored.fingerprint, prints.problems[label])
        else:
            changes = [f"they are of {label}"]
        if changes:
            store.forget_problem(label)
            conflicts += changes
    return conflicts


def _forget_other_agents(store: Store, prints: Fingerprints) -> list[str]:
    conflicts = []
    for key, stored in store.entries().items():
        if key.agent not in prints.agents:
            continue
        if changes := fingerprint.changes(stored.fingerprint, prints.agents[key.agent]):
            store.forget_entry(key)
            if stored.failure is None:  # an agent that failed is expected to come back mended
                conflicts += [f"{key.agent}: {change}" for change in changes]
    return conflicts


def _forget_other_behaviour(store: Store, plan: Plan, code: str, recheck: Recheck) -> list[str]:
    """Entries that other code has played stay if this code repeats them. That goes for agents that sit out too."""
    planned = assignments_by_key(plan)
    tasks = {task.label: task for task in plan.tasks}
    doubted = {
        key: stored
        for key, stored in store.entries().items()
        if stored.code != code and (key in planned or stored.failure is None)
    }
    playable = {}
    for key, stored in doubted.items():
        if assignment := planned.get(key) or _rebuilt(tasks[key.problem], key.agent, stored.spec):
            playable[key] = assignment
    differences = recheck(playable)
    conflicts = []
    for key, stored in doubted.items():
        if key not in playable:
            store.forget_entry(key)
            conflicts.append(f"so name {key.agent} again, to have its episodes checked")
        elif key in differences:
            store.forget_entry(key)
            if stored.failure is None:
                conflicts.append(f"and for {key.agent} on {key.problem}, {differences[key]}")
        else:
            store.set_entry(key, stored.model_copy(update={"code": code}))
    return [f"bandit-envs or a library has changed, {conflict}" for conflict in conflicts]


def _rebuilt(task: Task, agent: str, spec: str | None) -> Assignment | None:
    """Only an agent that its spec alone describes: a store must not make a run load anybody's code or files."""
    if spec is None or not is_self_contained(spec):
        return None
    try:
        (entrant,) = entrants_of({agent: spec})
        return Assignment(task, entrant, episodes=1)
    except ValueError:
        return None


def _record(store: Store, plan: Plan, prints: Fingerprints, code: str) -> None:
    run = RunRecord(
        title=plan.title,
        seed=plan.seed,
        suite=plan.suite,
        track=plan.track,
        episodes=plan.episodes,
        checkpoints=plan.checkpoints,
        shuffle=plan.shuffle,
        references=plan.references,
        sweep=plan.sweep,
        version=__version__,
        results_version=RESULTS_VERSION,
    )
    store.set_run(run)
    for task in plan.tasks:
        store.set_problem(task.label, _problem_record(task, prints.problems.get(task.label, {})))
    planned_before = {key: stored.episodes for key, stored in store.entries().items()}
    for key, assignment in assignments_by_key(plan).items():
        entry = EntryRecord(
            spec=assignment.entrant.spec,
            guarantee=assignment.guarantee,
            claims_delta=assignment.claims_delta,
            is_built_in=assignment.entrant.is_built_in,
            is_reference=assignment.is_reference,
            episodes=max(assignment.episodes, planned_before.get(key, 0)),
            code=code,
            fingerprint=prints.agents.get(key.agent, {}),
        )
        store.set_entry(key, entry)


def _problem_record(task: Task, prints: Fingerprint) -> ProblemRecord:
    scenario = task.scenario
    source = scenario.instance.source
    features = scenario.problem.features
    bound = account_of_bound(scenario)
    return ProblemRecord(
        env=task.env_id,
        arguments={key: typable(value) for key, value in task.arguments.items()},
        problem=without_features(scenario.problem),
        means=source if isinstance(source, str) else None,
        reading=scenario.reading,
        family=task.family,
        swept={key: typable(value) for key, value in task.swept.items()},
        is_tied=bool(task.is_tied),
        has_fixed_arms=scenario.instance.fixed is not None and not scenario.instance.is_named,
        bound_caveat=bound.caveat,
        bound_by_rank=[] if bound.pulls is None else mean_by_bin(scenario.problem, bound.pulls).tolist(),
        checkpoints=task.checkpoints,
        n_features=0 if features is None else features.shape[1],
        rounding=scenario.rounding,
        fingerprint=prints,
    )
