"""Results as they arrive, in one SQLite file. docs/stored-formats.md describes it.

Clusters have old versions of SQLite, some without its JSON functions, so the SQL here is that of version 3.9.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from bandit_envs.evaluation.execution.rollout import Chunk, Fault
from bandit_envs.evaluation.storage.columns import COLUMNS
from bandit_envs.evaluation.storage.migrations import VERSION, migrated
from bandit_envs.evaluation.storage.records import (
    EntryKey,
    EntryRecord,
    FailureRecord,
    ProblemRecord,
    Record,
    RunRecord,
    parsed,
)

AnyRecord = TypeVar("AnyRecord", bound=Record)
_NAMES = ", ".join(COLUMNS)
_BATCH_SIZE = 50_000
SCHEMA = f"""
BEGIN;
CREATE TABLE run (description TEXT NOT NULL);
CREATE TABLE problems (label TEXT PRIMARY KEY, description TEXT NOT NULL, fingerprint TEXT NOT NULL);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, problem TEXT NOT NULL REFERENCES problems ON DELETE CASCADE, agent TEXT NOT NULL,
    description TEXT NOT NULL, fingerprint TEXT NOT NULL, failure TEXT, UNIQUE (problem, agent)
);
CREATE TABLE episodes (
    entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    {", ".join(f"{name} {column.sql}" for name, column in COLUMNS.items())},
    PRIMARY KEY (entry, episode)
) WITHOUT ROWID;
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Store:
    """Each write is one transaction, so a crash or a full disk loses at most the chunk being written.

    A store of an earlier version is read as it is, and needs `upgrade` before anything is written to it.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Reads within it see one snapshot, even if a run is adding to it. An exception undoes its writes."""
        with self._connection:
            self._connection.execute("BEGIN")
            yield

    def upgrade(self) -> None:
        version = version_of(self._connection)
        if version == VERSION:
            return
        for name, column in COLUMNS.items():
            if column.since > version:
                self._connection.execute(f"ALTER TABLE episodes ADD COLUMN {name} {column.sql}")
        if run := self.run():
            self.set_run(run)
        for label, problem in self.problems().items():
            self.set_problem(label, problem)
        for key, entry in self.entries().items():
            self.set_entry(key, entry)
        self._connection.execute(f"PRAGMA user_version = {VERSION}")

    # The records.

    def run(self) -> RunRecord | None:
        row = self._connection.execute("SELECT description FROM run").fetchone()
        return self._read(RunRecord, row[0], "the run's description") if row else None

    def problems(self) -> dict[str, ProblemRecord]:
        problems = {}
        query = "SELECT label, description, fingerprint FROM problems ORDER BY rowid"
        for label, description, fingerprint in self._connection.execute(query).fetchall():
            problems[label] = self._read(
                ProblemRecord,
                description,
                f"the description of problem {label!r}",
                fingerprint=parsed(fingerprint, f"the fingerprint of problem {label!r}"),
            )
        return problems

    def entries(self) -> dict[EntryKey, EntryRecord]:
        entries = {}
        query = "SELECT problem, agent, description, fingerprint, failure FROM entries ORDER BY id"
        for problem, agent, description, fingerprint, failure in self._connection.execute(query).fetchall():
            entries[EntryKey(problem, agent)] = self._read(
                EntryRecord,
                description,
                f"the description of agent {agent!r}",
                fingerprint=parsed(fingerprint, f"the fingerprint of agent {agent!r}"),
                failure=self._failure(failure, agent),
            )
        return entries

    def set_run(self, run: RunRecord) -> None:
        self._connection.execute("DELETE FROM run")
        self._connection.execute("INSERT INTO run VALUES (?)", (run.to_json(),))

    def set_problem(self, label: str, problem: ProblemRecord) -> None:
        self._update_or_insert(
            "UPDATE problems SET description = ?, fingerprint = ? WHERE label = ?",
            "INSERT INTO problems (description, fingerprint, label) VALUES (?, ?, ?)",
            (problem.to_json(), json.dumps(problem.fingerprint), label),
        )

    def set_entry(self, key: EntryKey, entry: EntryRecord) -> None:
        failure = entry.failure.to_json() if entry.failure else None
        self._update_or_insert(
            "UPDATE entries SET description = ?, fingerprint = ?, failure = ? WHERE problem = ? AND agent = ?",
            "INSERT INTO entries (description, fingerprint, failure, problem, agent) VALUES (?, ?, ?, ?, ?)",
            (entry.to_json(), json.dumps(entry.fingerprint), failure, key.problem, key.agent),
        )

    def forget_problem(self, label: str) -> None:
        self._connection.execute("DELETE FROM problems WHERE label = ?", (label,))

    def forget_entry(self, key: EntryKey) -> None:
        self._connection.execute("DELETE FROM entries WHERE id = ?", (self._id(key),))

    # The episodes.

    def missing(self, key: EntryKey, episodes: int) -> list[range]:
        gaps = []
        start = 0
        query = "SELECT episode FROM episodes WHERE entry = ? AND episode < ? ORDER BY episode"
        for (done,) in self._connection.execute(query, (self._id(key), episodes)):
            if done > start:
                gaps.append(range(start, done))
            start = done + 1
        if start < episodes:
            gaps.append(range(start, episodes))
        return gaps

    def has_episode(self, key: EntryKey, episode: int) -> bool:
        query = "SELECT 1 FROM episodes WHERE entry = ? AND episode = ?"
        return self._connection.execute(query, (self._id(key), episode)).fetchone() is not None

    def batches(self, key: EntryKey) -> Iterator[dict[str, tuple[Any, ...]]]:
        """An entry's episodes in their order, by column, and a batch at a time to bound the memory."""
        query = f"SELECT {self._selected()} FROM episodes WHERE entry = ? ORDER BY episode"
        cursor = self._connection.execute(query, (self._id(key),))
        while rows := cursor.fetchmany(_BATCH_SIZE):
            yield dict(zip(COLUMNS, zip(*rows, strict=True), strict=True))

    def add(self, key: EntryKey, chunk: Chunk) -> None:
        with self.transaction():
            self.insert(key, chunk.rows)
            if chunk.fault is not None:
                self._keep_earliest(key, chunk.fault)

    def insert(self, key: EntryKey, rows: Iterable[tuple[Any, ...]], *, keeps_stored: bool = False) -> None:
        """With `keeps_stored`, an episode that is there already is no error."""
        places = ", ".join("?" * len(COLUMNS))
        verb = "INSERT OR IGNORE" if keeps_stored else "INSERT"
        self._connection.executemany(
            f"{verb} INTO episodes (entry, {_NAMES}) VALUES ({self._id(key):d}, {places})", rows
        )

    def _keep_earliest(self, key: EntryKey, fault: Fault) -> None:
        entry = self._id(key)
        (text,) = self._connection.execute("SELECT failure FROM entries WHERE id = ?", (entry,)).fetchone()
        stored = self._failure(text, key.agent)
        if stored is None or fault.episode < stored.episode:
            failure = FailureRecord(episode=fault.episode, message=fault.message, traceback=fault.traceback)
            self._connection.execute("UPDATE entries SET failure = ? WHERE id = ?", (failure.to_json(), entry))

    def _selected(self) -> str:
        version = version_of(self._connection)
        return ", ".join(name if column.since <= version else "NULL" for name, column in COLUMNS.items())

    def _id(self, key: EntryKey) -> int:
        row = self._connection.execute("SELECT id FROM entries WHERE problem = ? AND agent = ?", key).fetchone()
        if row is None:
            raise sqlite3.DatabaseError(f"the entry of {key.agent!r} cannot be found")
        return int(row[0])

    def _read(self, kind: type[AnyRecord], text: str, what: str, **own_columns: object) -> AnyRecord:
        description = migrated(kind, parsed(text, what), version_of(self._connection))
        return kind.checked(description | own_columns, what)

    def _failure(self, text: str | None, agent: str) -> FailureRecord | None:
        return None if text is None else self._read(FailureRecord, text, f"the failure of {agent!r}")

    def _update_or_insert(self, update: str, insert: str, values: tuple[str | None, ...]) -> None:
        """REPLACE would delete the row first, and its episodes with it."""
        if not self._connection.execute(update, values).rowcount:
            self._connection.execute(insert, values)


def version_of(connection: sqlite3.Connection) -> int:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    return int(version)
