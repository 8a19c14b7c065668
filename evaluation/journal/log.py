"""A study's log: all that is needed to go on with it, or to reach its verdict again."""

import copy
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from bandit_envs.evaluation.journal.history import Ending, History, Request, Round
from bandit_envs.evaluation.journal.log_file import LogFile
from bandit_envs.evaluation.journal.rows import RowMaker, RowReader
from bandit_envs.evaluation.journal.settings import Settings
from bandit_envs.evaluation.journal.sheet import Row, read_sheet
from bandit_envs.inputs import checks
from bandit_envs.stopping.item_bets import Draw


class Log:
    """Nothing is written before `begin`, so a file that is refused stays as it is."""

    def __init__(self, path: str | os.PathLike[str], arms: Iterable[str]) -> None:
        self._file = LogFile(path)
        self._found = self._file.read()
        with self.released_on_error(), self.blamed():
            self._sheet = read_sheet(self._found)
            reader = RowReader(self._sheet, arms)
        if warning := reader.warning():
            warnings.warn(warning, stacklevel=3)
        self.history = reader.history
        self._rows = RowMaker(self.history, reader.last_revision)
        self._batch: list[Row] | None = None

    def begin(self, settings: Settings, items: dict[str, str], scored_rounds: int) -> None:
        """Bring the file into today's form, and record the items and the settings if they are new."""
        is_new = self.history.revisions[-1:] != [settings]
        content = self._sheet.as_bytes()
        if not self.history.items:
            content += self._sheet.encode(self._rows.items(items))
        if is_new:
            content += self._sheet.encode(self._rows.settings(settings, scored_rounds))
        if content != self._found:
            self._file.replace(content)
        if is_new:
            self.history.ending = None
        self._found = b""
        self._sheet.rows.clear()

    def revised(self, settings: Settings, scored_rounds: int) -> None:
        """After an error, it is as if nothing had been tried."""
        maker = copy.copy(self._rows)
        self._write(maker.settings(settings, scored_rounds))
        self._rows = maker
        self.history.ending = None

    def asked(self, requests: list[Request], rounds: list[Round]) -> None:
        self._write([*map(self._rows.round, rounds), *(self._rows.request("ask", each) for each in requests)])

    def drawn(self, draws: dict[int, Draw]) -> None:
        self._write([self._rows.draw(number, draw) for number, draw in draws.items()])

    def repeated(self, repeats: dict[Request, int]) -> None:
        """Record how often each of some requests has now been called again."""
        self._write([self._rows.repeat(request, number) for request, number in repeats.items()])

    def noted(self, event: str, requests: list[Request], reward: float | None = None) -> None:
        """Record what became of some requests."""
        self._write([self._rows.request(event, each, reward) for each in requests])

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
        """Have an error within it name the log."""
        return checks.blaming(str(self._file.path))

    @contextmanager
    def in_one_write(self) -> Iterator[None]:
        rows = self._batch = list[Row]()
        try:
            yield
        finally:
            self._batch = None
        self._write(rows)

    def _write(self, rows: list[Row]) -> None:
        if self._batch is not None:
            self._batch += rows
        elif rows:
            self._file.append(self._sheet.encode(rows))


class NoLog(Log):
    """It keeps a study's events in memory, so that they can still be saved."""

    def __init__(self) -> None:
        self.history = History()
        self._events: list[tuple[Any, ...]] = []  # Each is a method of `Log`, and then its arguments.

    def saved_as(self, path: str | os.PathLike[str], pending: list[Request]) -> Log:
        log = Log(path, ())
        with log.released_on_error():
            if log.history.arms or log.history.has_begun:
                raise ValueError(f"{path} is a study's log already; choose a new file")
            with log.in_one_write():
                for method, *arguments in self._events:
                    method(log, *arguments)
                log.asked(pending, [])
        return log

    def begin(self, settings: Settings, items: dict[str, str], scored_rounds: int) -> None:
        self._events.append((Log.begin, settings, items, scored_rounds))

    def revised(self, settings: Settings, scored_rounds: int) -> None:
        self._events.append((Log.revised, settings, scored_rounds))

    def asked(self, requests: list[Request], rounds: list[Round]) -> None:
        """A request's result says that it was asked for, and the open ones are listed when it is saved."""
        if rounds:
            self._events.append((Log.asked, [], list(rounds)))

    def drawn(self, draws: dict[int, Draw]) -> None:
        self._events.append((Log.drawn, dict(draws)))

    def repeated(self, repeats: dict[Request, int]) -> None:
        self._events.append((Log.repeated, repeats))

    def noted(self, event: str, requests: list[Request], reward: float | None = None) -> None:
        self._events.append((Log.noted, event, requests, reward))

    def ended(self, ending: Ending) -> None:
        """The study records its ending again once it has a log."""

    def release(self) -> None:
        """No file is held."""

    def blamed(self) -> AbstractContextManager[None]:
        return nullcontext()
