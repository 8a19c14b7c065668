"""Adding one store's results to another's, which never mixes results that were made differently."""

from bandit_envs.evaluation.storage import fingerprint
from bandit_envs.evaluation.storage.migrations import with_code
from bandit_envs.evaluation.storage.records import EntryKey, EntryRecord, RunRecord
from bandit_envs.evaluation.storage.store import Store


def join(target: Store, source: Store) -> list[str]:
    """Add the source's results to the target, and return a sentence for each agent whose episodes were left out.

    Call it within a transaction of each store, so that a refusal leaves the target as it was.
    """
    theirs = source.run()
    if theirs is None:
        raise ValueError("it holds no results yet")
    ours = target.run()
    if ours is not None:
        _check_same_problems(target, ours, source, theirs)
    stored = {} if ours is None else _entries_with_code(target, ours)
    target.set_run(theirs if ours is None else _joined_run(ours, theirs))
    for label, problem in (source.problems() | target.problems()).items():
        target.set_problem(label, problem)
    entries = _entries_with_code(source, theirs)
    notes = [_join_entry(target, source, key, stored.get(key), entry) for key, entry in entries.items()]
    return list(dict.fromkeys(filter(None, notes)))


def _entries_with_code(store: Store, run: RunRecord) -> dict[EntryKey, EntryRecord]:
    """Return the entries with their code filled in, since a merged run records only one release."""
    return {key: with_code(entry, run) for key, entry in store.entries().items()}


def _join_entry(
    target: Store, source: Store, key: EntryKey, ours: EntryRecord | None, theirs: EntryRecord
) -> str | None:
    """Add one agent's episodes on one problem. If other code played some, keep one side whole and say which."""
    note = None
    if ours is not None and (changes := fingerprint.changes(ours.fingerprint, theirs.fingerprint)):
        if (ours.failure is None) == (theirs.failure is None):
            raise ValueError(f"it has another agent called {key.agent} ({'; '.join(changes)}); give one a new label")
        if theirs.failure:  # As in a resume, an agent that failed gives way to its corrected version.
            return None
        target.forget_entry(key)
        ours = None
    elif ours is not None and ours.code != theirs.code:
        # The source is only read, so leaving its episodes out destroys nothing. The target's give way only if they
        # count for nothing.
        difference = f"{key.agent} was played there with other code ({theirs.code}) than before ({ours.code})"
        if _has_results(target, key, ours) or not _has_results(source, key, theirs):
            return f"{difference}, so only the earlier episodes are kept. To rank both, give one a new label"
        note = f"{difference}, so its episodes replace the earlier attempt, which gave no results"
        target.forget_entry(key)
        ours = None
    target.set_entry(key, ours or theirs)
    for batch in source.batches(key):
        target.insert(key, zip(*batch.values(), strict=True), keeps_stored=True)
    if ours is not None:
        target.set_entry(key, _joined_entry(target, key, ours, theirs))
    return note


def _has_results(store: Store, key: EntryKey, entry: EntryRecord) -> bool:
    return entry.failure is None and store.has_episode(key, 0)


def _check_same_problems(target: Store, ours: RunRecord, source: Store, theirs: RunRecord) -> None:
    if ours.results_version != theirs.results_version:
        raise ValueError("it is from a release of bandit-envs that plays or measures some episodes differently")
    problems = target.problems()
    others = source.problems()
    if problems.keys() != others.keys() or ours.track != theirs.track:
        raise ValueError(f"it is of other problems ({theirs.title}) than those before it ({ours.title})")
    for label, problem in problems.items():
        if changes := fingerprint.changes(problem.fingerprint, others[label].fingerprint):
            raise ValueError(f"it was made differently: {'; '.join(changes)}")


def _joined_run(ours: RunRecord, theirs: RunRecord) -> RunRecord:
    return ours.model_copy(update={"references": ours.references or theirs.references})


def _joined_entry(target: Store, key: EntryKey, ours: EntryRecord, theirs: EntryRecord) -> EntryRecord:
    """Combine two records of one entry. A failure stands only if no run has played its episode to the end."""
    failures = [each for each in (ours.failure, theirs.failure) if each and not target.has_episode(key, each.episode)]
    failure = min(failures, key=lambda each: each.episode, default=None)
    return ours.model_copy(update={"episodes": max(ours.episodes, theirs.episodes), "failure": failure})
