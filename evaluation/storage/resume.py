"""Entering a plan in a store, which never mixes results that were made differently."""

from bandit_envs import __version__
from bandit_envs.evaluation.execution.measures import mean_by_bin
from bandit_envs.evaluation.lower_bounds import notes_on_bound
from bandit_envs.evaluation.planning.plan import Assignment, Plan, Task
from bandit_envs.evaluation.planning.repeat_command import typable
from bandit_envs.evaluation.storage import fingerprint
from bandit_envs.evaluation.storage.fingerprint import Fingerprint, Fingerprints
from bandit_envs.evaluation.storage.records import EntryKey, EntryRecord, ProblemRecord, RunRecord
from bandit_envs.evaluation.storage.store import Store
from bandit_envs.game.problem import without_bulk

_MOST_NAMED = 6  # An error names no more conflicts than this.


def assignments_by_key(plan: Plan) -> dict[EntryKey, Assignment]:
    return {EntryKey(each.task.label, each.entrant.label): each for each in plan.assignments}


def enrol(store: Store, plan: Plan, fingerprints: Fingerprints, overwrite: bool) -> None:
    """Record the plan in the store. Stored results that contradict it are refused or, with `overwrite`, deleted."""
    code = fingerprint.of_code() if fingerprints.problems else ""
    with store.transaction():  # A refusal rolls everything back, including the upgrade.
        store.upgrade()
        conflicts = _forget_other_release(store)
        conflicts += _forget_other_problems(store, fingerprints)
        conflicts += _forget_other_agents(store, fingerprints)
        conflicts += _forget_other_code(store, plan, code)
        if conflicts and not overwrite:
            named = "; ".join(list(dict.fromkeys(conflicts))[:_MOST_NAMED])
            raise ValueError(
                f"that folder holds results that were made differently: {named}. "
                "`bandit-envs report` still reads them. Choose another folder, or give --overwrite to replace them"
            )
        _record(store, plan, fingerprints, code)


def _forget_other_release(store: Store) -> list[str]:
    run = store.run()
    if run is None or run.version == __version__:
        return []
    for label in store.problems():
        store.forget_problem(label)
    return [f"they are from bandit-envs {run.version}, and only that release can resume them (this is {__version__})"]


def _forget_other_problems(store: Store, fingerprints: Fingerprints) -> list[str]:
    conflicts = []
    for label, stored in store.problems().items():
        if label in fingerprints.problems:
            changes = fingerprint.changes(stored.fingerprint, fingerprints.problems[label])
        else:
            changes = [f"they are of {label}"]
        if changes:
            store.forget_problem(label)
            conflicts += changes
    return conflicts


def _forget_other_agents(store: Store, fingerprints: Fingerprints) -> list[str]:
    conflicts = []
    for key, stored in store.entries().items():
        if key.agent not in fingerprints.agents:
            continue
        if changes := fingerprint.changes(stored.fingerprint, fingerprints.agents[key.agent]):
            store.forget_entry(key)
            if stored.failure is None:  # An agent that failed is expected to come back changed.
                conflicts += [f"{key.agent}: {change}" for change in changes]
    return conflicts


def _forget_other_code(store: Store, plan: Plan, code: str) -> list[str]:
    """Forget what other code played. That includes agents outside the plan, since all are ranked together."""
    planned = assignments_by_key(plan)
    conflicts = []
    for key, stored in store.entries().items():
        if stored.code != code and (key in planned or stored.failure is None):
            store.forget_entry(key)
            if stored.failure is None:
                conflicts.append(f"they were played with {fingerprint.code_changes(stored.code, code)}")
    return conflicts


def _record(store: Store, plan: Plan, fingerprints: Fingerprints, code: str) -> None:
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
    )
    store.set_run(run)
    for task in plan.tasks:
        store.set_problem(task.label, _problem_record(task, fingerprints.problems.get(task.label, {})))
    planned_before = {key: stored.episodes for key, stored in store.entries().items()}
    for key, assignment in assignments_by_key(plan).items():
        entry = EntryRecord(
            spec=assignment.entrant.spec,
            guarantee=assignment.guarantee,
            claims_delta=assignment.claims_delta,
            is_built_in=assignment.entrant.is_built_in,
            is_reference=assignment.is_reference,
            uses_past=assignment.uses_past,
            episodes=max(assignment.episodes, planned_before.get(key, 0)),
            code=code,
            fingerprint=fingerprints.agents.get(key.agent, {}),
        )
        store.set_entry(key, entry)


def _problem_record(task: Task, fingerprints: Fingerprint) -> ProblemRecord:
    scenario = task.scenario
    source = scenario.instance.source
    features = scenario.problem.features
    bound = notes_on_bound(scenario)
    return ProblemRecord(
        env=task.env_id,
        arguments={key: typable(value) for key, value in task.arguments.items()},
        problem=without_bulk(scenario.problem),
        means=source if isinstance(source, str) else None,
        reading=scenario.inputs_in_words,
        family=task.family,
        swept={key: typable(value) for key, value in task.swept.items()},
        is_tied=bool(task.is_tied),
        has_fixed_arms=scenario.instance.fixed is not None and not scenario.instance.is_named,
        bound_caveat=bound.caveat,
        bound_by_rank=[] if bound.pulls is None else mean_by_bin(scenario.problem, bound.pulls).tolist(),
        checkpoints=task.checkpoints,
        n_features=0 if features is None else features.shape[1],
        rounding=scenario.rounding,
        fingerprint=fingerprints,
    )
