"""Opening a store: its folder's lock, its version and whether it is intact."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, SoftFileLock, Timeout

from bandit_envs.evaluation.storage.migrations import VERSION
from bandit_envs.evaluation.storage.store import SCHEMA, Store, version_of
from bandit_envs.inputs import checks
from bandit_envs.locks import can_lock

FILE = "results.sqlite"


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
            if path is None:  # it can only have come from another store, or from a fault of ours
                raise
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
    except UnicodeDecodeError:  # in SQLite's own message, which quotes the damage
        finding = "its schema cannot be read"
    if finding != "ok":
        raise sqlite3.DatabaseError(finding)
    if connection.execute("PRAGMA foreign_key_check").fetchone():
        raise sqlite3.DatabaseError("a row belongs to no problem or agent")
