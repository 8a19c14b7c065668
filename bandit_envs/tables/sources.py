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

PARQUET = (".parquet", ".pq")
LARGEST_FILE = 2 * 10**9
_PIECE = 2**20  # A stream is read this many bytes at a time.
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class Source:
    """A source holds a table's bytes so that they can be read more than once."""

    suffix: str  # It tells the format.
    content: Path | bytes

    def open(self) -> IO[bytes]:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def open_text(self, encoding: str | None) -> IO[str]:
        return io.TextIOWrapper(self.open(), encoding or "utf-8-sig", newline="")

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)


def source_of(given: Any) -> Source:
    """Find the bytes at a path, and unpack them if they are compressed. The path - is standard input."""
    if not isinstance(given, str | os.PathLike):
        raise ValueError(f"a table must be a file's path or a pandas DataFrame, not {type(given).__name__}")
    path = Path(given).expanduser()
    if str(path) == "-":
        source = Source("", standard_input())
    elif not path.exists() or path.is_dir():
        raise ValueError("it is a folder; name a file in it" if path.is_dir() else "there is no such file")
    elif path.is_file() and path.suffix.lower() not in _UNPACKERS:
        source = Source(path.suffix.lower(), path)
    else:
        with _UNPACKERS.get(path.suffix.lower(), open)(path, "rb") as file:
            source = Source(without_compression(path).suffix.lower(), _read_to_limit(file))
    if source.size > LARGEST_FILE:
        raise ValueError(f"it is larger than the limit of {LARGEST_FILE / 1e9:g} GB; give each arm's counts instead")
    return source


def standard_input() -> bytes:
    """Return all of standard input. It is cached, since a sweep or an audit reads its table many times."""
    return _read_once(sys.stdin.buffer)


def title_of(given: Any, otherwise: str) -> str:
    """Return what an error calls a table: its path, or `otherwise` if it has none."""
    if not isinstance(given, str | os.PathLike):
        return otherwise
    return "standard input" if str(given) == "-" else str(given)


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path


def _read_to_limit(file: IO[bytes]) -> bytes:
    """Read in pieces, since a single read would reserve all the memory that the limit allows."""
    content = io.BytesIO()
    while content.tell() <= LARGEST_FILE and (piece := file.read(_PIECE)):
        content.write(piece)
    return content.getvalue()


_read_once = cache(_read_to_limit)
