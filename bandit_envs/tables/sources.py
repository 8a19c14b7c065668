"""Where a table's bytes come from: files, compressed files, pipes and standard input."""

import bz2
import gzip
import io
import lzma
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

from bandit_envs.tables.words import listed

LARGEST_FILE = 2 * 10**9
_PIECE = 2**20  # bytes
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class Source:
    """Bytes that can be read more than once."""

    suffix: str  # which tells the format
    content: Path | bytes

    def open(self) -> IO[bytes]:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def open_text(self, encoding: str | None) -> IO[str]:
        return io.TextIOWrapper(self.open(), encoding or "utf-8-sig", newline="")

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)


def source_of(given: Any) -> Source:
    if not isinstance(given, str | os.PathLike):
        raise ValueError(f"a table must be a file's path or a pandas DataFrame, not {type(given).__name__}")
    path = Path(given).expanduser()
    if str(path) == "-":
        source = Source("", standard_input())
    elif not path.exists() or path.is_dir():
        raise ValueError("it is a folder; name the files in it" if path.is_dir() else "there is no such file")
    elif path.is_file() and path.suffix.lower() not in _UNPACKERS:
        source = Source(path.suffix.lower(), path)
    else:
        with _UNPACKERS.get(path.suffix.lower(), open)(path, "rb") as file:
            source = Source(_unpacked(path).suffix.lower(), _bounded(file))
    if source.size > LARGEST_FILE:
        raise ValueError(f"it is larger than the limit of {LARGEST_FILE / 1e9:g} GB; give each arm's counts instead")
    return source


def standard_input() -> bytes:
    """It is kept, since a sweep or an audit reads its table many times."""
    return _kept(sys.stdin.buffer)


def named_sources(data: Any) -> dict[str, Any]:
    """Each table by the name of its file, with as many folders as it takes to tell them apart."""
    tables = listed(data)
    if not tables:
        raise ValueError("data names no table")
    paths = [
        Path(os.path.abspath(each)) if isinstance(each, str | os.PathLike) else Path(f"/table {number}")
        for number, each in enumerate(tables, 1)
    ]
    stems = [_unpacked(path).parent / _unpacked(path).stem for path in paths]
    for depth in range(1, max(len(stem.parts) for stem in stems) + 1):
        names = ["/".join(stem.parts[-depth:]) for stem in stems]
        if len(set(names)) == len(names):
            return dict(zip(names, tables, strict=True))
    if len(set(paths)) < len(paths):
        raise ValueError(f"{max(paths, key=paths.count).name} is given twice")
    return dict(zip(map(str, tables), tables, strict=True))


def title_of(given: Any, otherwise: str) -> str:
    if not isinstance(given, str | os.PathLike):
        return otherwise
    return "standard input" if str(given) == "-" else str(given)


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path


def _bounded(file: IO[bytes]) -> bytes:
    """It reads in pieces, since one read would reserve the memory for all that it asks for."""
    content = io.BytesIO()
    while content.tell() <= LARGEST_FILE and (piece := file.read(_PIECE)):
        content.write(piece)
    return content.getvalue()


_kept = cache(_bounded)
