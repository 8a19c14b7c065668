"""The log of paid-for rewards. docs/stored-formats.md describes it."""

import csv
import io
import os
from collections.abc import Iterator
from pathlib import Path

from bandit_envs.evaluation.cells import as_text

VERSION = 1
_HEADER = ["arm", "pull", "reward", "format"]  # a row is whole once its last cell is written


class Log:
    def __init__(self, path: str | os.PathLike[str], names: list[str]) -> None:
        self._path = Path(path)
        self._cells = [as_text(" ".join(name.splitlines())) for name in names]
        if len(set(self._cells)) < len(names):
            raise ValueError(
                "two arms' names differ only in line breaks or a first apostrophe, so a log would mix them"
            )

    def read(self) -> Iterator[tuple[int, int, float]]:
        """Each arm, pull and reward. This also makes the file ready for appending, before anything is paid for."""
        content = self._path.read_bytes() if self._path.exists() else b""
        header = ",".join(_HEADER).encode()
        if header.startswith(content):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_bytes(header + b"\n")
            return
        whole = content[: max(content.rfind(b"\n"), content.rfind(b"\r")) + 1]
        last = next(csv.reader([content[len(whole) :].decode(errors="replace")]), [])
        is_torn = bool(whole) and (len(last) < len(_HEADER) or not last[-1])
        rows = list(self._parse(whole if is_torn else content))
        with self._path.open("r+b") as file:
            file.truncate(len(whole) if is_torn else len(content))
            file.seek(0, os.SEEK_END)
            file.write(b"" if is_torn else b"\n")
        yield from rows

    def append(self, arm: int, pull: int, reward: float) -> None:
        with self._path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow([self._cells[arm], pull, repr(reward), VERSION])
            file.flush()
            os.fsync(file.fileno())

    def _parse(self, content: bytes) -> Iterator[tuple[int, int, float]]:
        try:
            lines = list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
        except (UnicodeError, csv.Error) as error:
            raise ValueError(f"{self._path} is no log in UTF-8: {error}") from None
        rows = [(number, row) for number, row in enumerate(lines, 1) if any(cell.strip() for cell in row)]
        if not rows or [cell.strip().lower() for cell in rows[0][1]] != _HEADER:
            raise ValueError(f"{self._path} is no log: its first row must be {','.join(_HEADER)}, with commas")
        arms = {cell: arm for arm, cell in enumerate(self._cells)}
        for number, row in rows[1:]:
            try:
                if int(row[-1]) > VERSION:
                    raise ValueError(f"it has format version {row[-1]}, and this release reads up to {VERSION}")
                name, pull, reward, _ = row
                if name not in arms:
                    raise ValueError(f"{name!r} is not one of the arms; is this another study's log?")
                yield arms[name], int(pull), float(reward)
            except ValueError as error:
                raise ValueError(f"{self._path}, row {number}: {error}") from None
