"""A study's log: all that is needed to go on with it, or to reach its verdict again."""

import copy
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from bandit_envs.evaluation.live.history import Ending, History, Request
from bandit_envs.evaluation.live.log_csv import Row, read_cells
from bandit_envs.evaluation.live.log_events import RowMaker, RowReader
from bandit_envs.evaluation.live.log_file import LogFile
from bandit_envs.evaluation.live.settings import Settings
from bandit_envs.inputs import checks


class Log:
    """Nothing is written before `begin`, so a file that is refused stays as it is."""

    def __init__(self, path: str | os.PathLike[str], arms: Iterable[str]) -> None:
        self._file = LogFile(path)
        self._found = self._file.read()
        with self.released_on_error(), self.blamed():
            self._cells = read_cells(self._found)
            reader = RowReader(self._cells, arms)
        if warning := reader.warning():
            warnings.warn(warning, stacklevel=3)
        self.history = reader.history
        self._rows = RowMaker(self.history, reader.last_revision)

    def begin(self, settings: Settings, items: dict[str, str]) -> None:
        """Bring the file into today's form, and record the items and the settings if they are new."""
        is_new = self.history.revisions[-1:] != [settings]
        content = self._cells.as_bytes()
        if not self.history.items:
            content += self._cells.encode(self._rows.items(items))
        if is_new:
            content += self._cells.encode(self._rows.settings(settings))
        if content != self._found:
            self._file.replace(content)
        if is_new:
            self.history.ending = None
        self._found = b""
        self._cells.rows.clear()

    def revised(self, settings: Settings) -> None:
        """After an error, it is as if nothing had been tried."""
        maker = copy.copy(self._rows)
        self._write(maker.settings(settings))
        self._rows = maker
        self.history.ending = None

    def asked(self, requests: list[Request], redrawn: list[Request]) -> None:
        rows = [self._rows.request("ask", each) for each in requests]
        rows += [self._rows.request("redraw", each) for each in redrawn]
        self._write(rows)

    def told(self, request: Request, reward: float) -> None:
        self._write([self._rows.request("reward", request, reward)])

    def ended(self, ending: Ending) -> None:
        """The rewards are safe without this row, so a failure is left for the next opening to mend."""
        if self.history.ending is None:
            with suppress(OSError):
                self._write([self._rows.ending(ending)])
                self.history.ending = ending

    def release(self) -> None:
        self._file.release()

    @contextmanager
    def released_on_error(self) -> Iterator[None]:
        """A notebook keeps the last traceback, which would keep the log from other processes."""
        try:
            yield
        except BaseException:
            self.release()
            raise

    def blamed(self) -> AbstractContextManager[None]:
        """For steps that may find fault with the log."""
        return checks.blaming(str(self._file.path))

    def _write(self, rows: list[Row]) -> None:
        if rows:
            self._file.append(self._cells.encode(rows))


class NoLog(Log):
    """For a study that keeps nothing."""

    def __init__(self) -> None:
        self.history = History()

    def begin(self, settings: Settings, items: dict[str, str]) -> None: ...
    def revised(self, settings: Settings) -> None: ...
    def asked(self, requests: list[Request], redrawn: list[Request]) -> None: ...
    def told(self, request: Request, reward: float) -> None: ...
    def ended(self, ending: Ending) -> None: ...
    def release(self) -> None: ...

    def blamed(self) -> AbstractContextManager[None]:
        return nullcontext()
