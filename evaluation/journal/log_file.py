"""A log on disk: one writer at a time, and every append whole or not at all."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from filelock import FileLock, Timeout

from bandit_envs.locks import can_lock


class _Claim:
    """This process's hold on a file. Its studies share it, and it ends with the last of them."""

    def __init__(self, path: Path) -> None:
        self.writing = threading.Lock()
        # The lock is on a file of its own, since the log is sometimes replaced.
        self._lock = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
        try:
            if can_lock(path.parent):  # where it cannot, the check of the size turns one of two writers away
                self._lock.acquire(timeout=0)
        except Timeout:
            raise ValueError(
                f"another process is writing {path}; wait for it, or choose another log. `advise` reads it meanwhile"
            ) from None


_CLAIMS: WeakValueDictionary[tuple[int, Path], _Claim] = WeakValueDictionary()
_CLAIMING = threading.Lock()


class LogFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        given = Path(path).expanduser()
        self.path = given.resolve()
        if self.path.is_dir():
            raise ValueError(f"{self.path} is a folder; a log is a file, such as {self.path / 'log.csv'}")
        if given.exists() and not given.is_file():  # Reading one could wait for ever, and writing would replace it.
            raise ValueError(f"{given} is a pipe, a socket or a device; a log is a regular file, which is read back")
        new_folders = [folder for folder in self.path.parents if not folder.exists()]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        for folder in new_folders:
            _flush_name_of(folder)
        self._claim: _Claim | None = None
        self._size = 0

    def read(self) -> bytes:
        with self._claimed().writing:
            content = self.path.read_bytes() if self.path.exists() else b""
        self._size = len(content)
        return content

    def replace(self, content: bytes) -> None:
        draft = self.path.with_name(f".{self.path.name}.draft")
        with self._claimed().writing:
            try:
                with draft.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                if self.path.exists():
                    shutil.copymode(self.path, draft)
                os.replace(draft, self.path)
                _flush_name_of(self.path)
            finally:
                draft.unlink(missing_ok=True)
        self._size = len(content)

    def append(self, content: bytes) -> None:
        """It is on the disk when this returns. After an error, such as a full disk, it can be tried again."""
        with self._claimed().writing, self.path.open("r+b", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(self._size)
            if size < self._size or b"\n" in file.read():
                raise ValueError(f"{self.path} was changed by another study or program; make a new Study to go on")
            try:
                if size > self._size:  # the start of a row whose writing failed
                    file.truncate(file.seek(self._size))
                written = 0
                while written < len(content):
                    written += file.write(content[written:])
                os.fsync(file.fileno())
            except BaseException:
                with suppress(OSError):
                    file.truncate(self._size)
                raise
            self._size += len(content)

    def release(self) -> None:
        """Let another process write. A later append takes the file back, if that has not happened."""
        self._claim = None

    def _claimed(self) -> _Claim:
        key = (os.getpid(), self.path)  # a forked child is another writer
        with _CLAIMING:
            self._claim = _CLAIMS.get(key) or _CLAIMS.setdefault(key, _Claim(self.path))
            return self._claim

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_claim": None}


def _flush_name_of(path: Path) -> None:
    """A name is kept by its folder. Until that is flushed, a power cut can bring back the old file, or none."""
    with suppress(OSError):  # Windows and some network file systems cannot flush a folder.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
