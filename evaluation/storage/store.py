"""Results as they arrive, in one SQLite file. docs/stored-formats.md describes it.

Clusters have old versions of SQLite, some without its JSON functions, so the SQL here is that of version 3.9.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, SoftFileLock, Timeout

from bandit_envs.evaluation.execution.rollout import Chunk, Fault
from bandit_envs.evaluation.storage import records
from bandit_envs.evaluation.storage.columns import COLUMNS, Row
from bandit_envs.locks import can_lock

VERSION = 1
FILE = "results.sqlite"
_SCHEMA = f"""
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
    """Each write is one transaction, so a crash or a full disk loses at most the chunk being written."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def run(self) -> dict[str, Any]:
        row = self.connection.execute("SELECT description FROM run").fetchone()
        return records.decoded(row[0], records.RUN, "the run's description") if row else {}

    def problems(self) -> dict[str, dict[str, Any]]:
        rows = self.connection.execute("SELECT label, description, fingerprint FROM problems ORDER BY rowid")
        return {
            label: _described(text, digests, records.PROBLEM, f"problem {label!r}") for label, text, digests in rows
        }

    def entries(self) -> dict[tuple[str, str], dict[str, Any]]:
        rows = self.connection.execute("SELECT id, problem, agent, description, fingerprint, failure FROM entries")
        return {
            (problem, agent): {
                **_described(text, digests, records.ENTRY, f"agent {agent!r}"),
                "id": key,
                "failure": _failure(failure, agent),
            }
            for key, problem, agent, text, digests, failure in sorted(rows)
        }

    def set_run(self, description: dict[str, Any]) -> None:
        self.connection.execute("DELETE FROM run")
        self.connection.execute("INSERT INTO run VALUES (?)", (json.dumps(description),))

    def set_problem(self, label: str, description: dict[str, Any], fingerprint: dict[str, Any]) -> None:
        row = (json.dumps(description), json.dumps(fingerprint), label)
        update = "UPDATE problems SET description = ?, fingerprint = ? WHERE label = ?"
        if not self.connection.execute(update, row).rowcount:
            self.connection.execute("INSERT INTO problems (description, fingerprint, label) VALUES (?, ?, ?)", row)

    def set_entry(self, problem: str, agent: str, description: dict[str, Any], fingerprint: dict[str, Any]) -> None:
        row = (json.dumps(description), json.dumps(fingerprint), problem, agent)
        update = "UPDATE entries SET description = ?, fingerprint = ?, failure = NULL WHERE problem = ? AND agent = ?"
        if not self.connection.execute(update, row).rowcount:
            insert = "INSERT INTO entries (description, fingerprint, problem, agent) VALUES (?, ?, ?, ?)"
            self.connection.execute(insert, row)

    def vouch_for(self, entry: int, code: str) -> None:
        (text,) = self.connection.execute("SELECT description FROM entries WHERE id = ?", (entry,)).fetchone()
        description = json.dumps(json.loads(text) | {"code": code})
        self.connection.execute("UPDATE entries SET description = ? WHERE id = ?", (description, entry))

    def forget_problem(self, label: str) -> None:
        self.connection.execute("DELETE FROM problems WHERE label = ?", (label,))

    def forget_entry(self, entry: int) -> None:
        self.connection.execute("DELETE FROM entries WHERE id = ?", (entry,))

    def missing(self, entry: int, episodes: int) -> list[range]:
        gaps, start = [], 0
        query = "SELECT episode FROM episodes WHERE entry = ? AND episode < ? ORDER BY episode"
        for (done,) in self.connection.execute(query, (entry, episodes)):
            if done > start:
                gaps.append(range(start, done))
            start = done + 1
        return gaps + [range(start, episodes)] * (start < episodes)

    def rows_by(self, entry: int, order: str, count: int) -> list[Row]:
        query = f"SELECT {', '.join(COLUMNS)} FROM episodes WHERE entry = ? ORDER BY {order} LIMIT ?"
        return [Row(*values) for values in self.connection.execute(query, (entry, count))]

    def batches(self, entry: int) -> Iterator[dict[str, tuple[Any, ...]]]:
        """An entry's episodes in their order, by column, and a batch at a time to bound the memory."""
        query = f"SELECT {', '.join(COLUMNS)} FROM episodes WHERE entry = ? ORDER BY episode"
        cursor = self.connection.execute(query, (entry,))
        while rows := cursor.fetchmany(50_000):
            yield dict(zip(COLUMNS, zip(*rows, strict=True), strict=True))

    def add(self, entry: int, chunk: Chunk) -> None:
        with self.connection:
            places = ", ".join("?" * len(COLUMNS))
            insert = f"INSERT INTO episodes (entry, {', '.join(COLUMNS)}) VALUES ({entry:d}, {places})"
            self.connection.executemany(insert, chunk.rows)
            if chunk.fault is not None:
                self._keep_earliest(entry, chunk.fault)

    def _keep_earliest(self, entry: int, fault: Fault) -> None:
        (earlier,) = self.connection.execute("SELECT failure FROM entries WHERE id = ?", (entry,)).fetchone()
        if earlier is None or json.loads(earlier)["episode"] > fault.episode:
            failure = {key: getattr(fault, key) for key in ("episode", "message", "traceback")}
            self.connection.execute("UPDATE entries SET failure = ? WHERE id = ?", (json.dumps(failure), entry))


def _described(text: Any, digests: Any, shape: Any, owner: str) -> dict[str, Any]:
    fingerprint = records.decoded(digests, dict, f"the fingerprint of {owner}")
    return {**records.decoded(text, shape, f"the description of {owner}"), "fingerprint": fingerprint}


def _failure(text: Any, agent: str) -> Any:
    return None if text is None else records.decoded(text, records.FAILURE, f"the failure of {agent!r}")


@contextmanager
def opened(folder: str | os.PathLike[str] | None, *, create: bool, lock: bool = True) -> Iterator[Store]:
    """The store in a folder or, given None, in memory. With `lock`, no other run can write there meanwhile."""
    path = None if folder is None else Path(folder, FILE)
    advice = "What it holds is safe, and the same command resumes"
    with ExitStack() as stack:
        if path is not None:
            if not create and not path.is_file():
                raise ValueError(f"{folder} holds no results: there is no {FILE} in it")
            if path.parent.is_file():
                raise ValueError(f"{folder} is a file; results need a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            if lock:
                has_locks = can_lock(path.parent)
                stack.enter_context(_reserved(path.parent, has_locks))
                if not has_locks:
                    advice = "Its file system has no locks, which SQLite may need; choose a folder on another"
        try:
            connection = stack.enter_context(closing(sqlite3.connect(path or ":memory:", timeout=60)))
            _prepare(connection, path, create)
            yield Store(connection)
        except sqlite3.DatabaseError as error:
            # A missing column and text that is no UTF-8 are "operational" too, but no resume would cure them.
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
            if isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR:
                raise OSError(f"cannot use {path}: {error}. {advice}") from None
            raise ValueError(f"{path} is damaged, or no store of results: {error}") from None


def _reserved(folder: Path, has_locks: bool) -> AbstractContextManager[Any]:
    """Without locks, a file marks the folder as taken, and a run that is killed may leave it behind."""
    lock = FileLock(folder / ".lock") if has_locks else SoftFileLock(folder / ".running")
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        stale = "" if has_locks else f". If that run was killed, delete {lock.lock_file}"
        raise ValueError(f"another run is using {folder}; wait for it, or choose another folder{stale}") from None


def _prepare(connection: sqlite3.Connection, path: Path | None, create: bool) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise ValueError(f"{path} has format version {version}, and this release reads up to {VERSION}; upgrade it")
    if version == 0:
        if not create or connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise ValueError(f"{path} holds no results of bandit-envs")
        connection.executescript(_SCHEMA)
    else:
        _check_intact(connection)


def _check_intact(connection: sqlite3.Connection) -> None:
    try:
        (finding,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except UnicodeDecodeError:  # in SQLite's own message, which quotes the damage
        finding = "its schema cannot be read"
    if finding != "ok":
        raise sqlite3.DatabaseError(finding)
    if connection.execute("PRAGMA foreign_key_check").fetchone():
        raise sqlite3.DatabaseError("a row belongs to no problem or agent")
