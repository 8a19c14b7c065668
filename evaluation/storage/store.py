"""Results as they arrive, in one SQLite file. docs/stored-formats.md describes it.

Clusters have old versions of SQLite, some without its JSON functions, so the SQL here is that of version 3.9.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, SoftFileLock, Timeout

from bandit_envs.evaluation.execution.measures import COLUMNS
from bandit_envs.evaluation.execution.rollout import Chunk, Fault
from bandit_envs.evaluation.storage.migrations import VERSION, migrated, selected_columns, upgrade_schema, version_of
from bandit_envs.evaluation.storage.records import (
    EntryKey,
    EntryRecord,
    FailureRecord,
    ProblemRecord,
    Record,
    RunRecord,
    parsed,
)
from bandit_envs.inputs import checks
from bandit_envs.locks import can_lock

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
FILE = "results.sqlite"


class Store:
    """A run's records and episodes. Each write is a transaction, so a crash loses at most the chunk being written.

    A store of an earlier version is read as it is, and needs `upgrade` before anything is written to it.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Read from one snapshot, even while a run adds to the store, and undo all writes on an exception."""
        with self._connection:
            self._connection.execute("BEGIN")
            yield

    def upgrade(self) -> None:
        """Rewrite the store in today's version. The records are read first, while they are still migrated."""
        if version_of(self._connection) == VERSION:
            return
        run, problems, entries = self.run(), self.problems(), self.entries()
        upgrade_schema(self._connection)
        if run is not None:
            self.set_run(run)
        for label, problem in problems.items():
            self.set_problem(label, problem)
        for key, entry in entries.items():
            self.set_entry(key, entry)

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
        """Yield an entry's episodes in order and by column, a batch at a time so that the memory is bounded."""
        columns = selected_columns(version_of(self._connection))
        query = f"SELECT {columns} FROM episodes WHERE entry = ? ORDER BY episode"
        cursor = self._connection.execute(query, (self._id(key),))
        while rows := cursor.fetchmany(_BATCH_SIZE):
            yield dict(zip(COLUMNS, zip(*rows, strict=True), strict=True))

    def add(self, key: EntryKey, chunk: Chunk) -> None:
        with self.transaction():
            self.insert(key, chunk.rows)
            if chunk.fault is not None:
                self._keep_earliest(key, chunk.fault)

    def insert(self, key: EntryKey, rows: Iterable[tuple[Any, ...]], *, keeps_stored: bool = False) -> None:
        """Add episodes to an entry. With `keeps_stored`, one that is there already is skipped and is no error."""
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
        """Write a row without REPLACE, which would first delete the old row and its episodes with it."""
        if not self._connection.execute(update, values).rowcount:
            self._connection.execute(insert, values)


@contextmanager
def opened(folder: str | os.PathLike[str] | None, *, create: bool, lock: bool = True) -> Iterator[Store]:
    """Open the store in a folder or, given None, in memory. With `lock`, no other run can write there meanwhile."""
    path = None if folder is None else Path(folder, FILE)
    advice = "What it holds is safe, and the same command resumes"
    with ExitStack() as stack:
        if path is not None:
            if not create and not path.is_file():
                raise ValueError(f"{folder} holds no results: there is no {FILE} in it")
            if path.parent.is_file():
                raise ValueError(f"{folder} is a file; results need a folder")
            if path.exists() and not path.is_file():
                raise ValueError(f"{path} is no ordinary file; choose another folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            if lock:
                with checks.naming(path.parent):
                    has_locks = can_lock(path.parent)
                stack.enter_context(_reserved(path.parent, has_locks))
                if not has_locks:
                    advice = "Its file system has no locks, which SQLite may need; choose a folder on another"
        try:
            connection = stack.enter_context(closing(sqlite3.connect(path or ":memory:", timeout=60)))
            _prepare(connection, path, create)
            yield Store(connection)
        except sqlite3.DatabaseError as error:
            if path is None:  # The error can only have come from another store, or from a fault of ours.
                raise
            # A missing column and text that is no UTF-8 are "operational" too, but no resume would cure them.
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
            if isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR:
                raise OSError(f"cannot use {path}: {error}. {advice}") from None
            raise ValueError(f"{path} is damaged, or no store of results: {error}") from None


def _reserved(folder: Path, has_locks: bool) -> AbstractContextManager[Any]:
    """Reserve the folder. Without locks a file marks it as taken, and a run that is killed may leave that behind."""
    lock = FileLock(folder / ".lock") if has_locks else SoftFileLock(folder / ".running")
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        stale = "" if has_locks else f". If that run was killed, delete {lock.lock_file}"
        raise ValueError(f"another run is using {folder}; wait for it, or choose another folder{stale}") from None


def _prepare(connection: sqlite3.Connection, path: Path | None, create: bool) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    version = version_of(connection)
    if version > VERSION:
        raise ValueError(f"{path} has format version {version}, and this release reads up to {VERSION}; upgrade it")
    if version < 1:
        if not create or connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise ValueError(f"{path} holds no results of bandit-envs")
        connection.executescript(SCHEMA)
    else:
        _check_intact(connection)


def _check_intact(connection: sqlite3.Connection) -> None:
    try:
        (finding,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except UnicodeDecodeError:  # SQLite's own message quotes the damaged bytes.
        finding = "its schema cannot be read"
    if finding != "ok":
        raise sqlite3.DatabaseError(finding)
    if connection.execute("PRAGMA foreign_key_check").fetchone():
        raise sqlite3.DatabaseError("a row belongs to no problem or agent")
