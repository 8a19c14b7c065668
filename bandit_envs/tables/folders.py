"""Which tables a folder stands for, and what each table is called."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from bandit_envs.tables.sheet import warn
from bandit_envs.tables.sources import PARQUET, without_compression
from bandit_envs.tables.words import listed, quoted

FILE = "file"  # Options can name this column, which holds each file's name.
_LINES = (".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv", ".json", *_LINES, *PARQUET, ".xlsx", ".xlsm", ".xls", ".ods")
_PART = re.compile(r"part[-_.]?\d")
_TIMESTAMP = re.compile(r"[-_ ]?\d{4}-\d\d-\d\d(?:[T_ ]\d\d[-:.\d]*)?")


class NamedSource(NamedTuple):
    name: str  # If no column names the arms, this is the arm's name.
    given: Any

    @property
    def path_columns(self) -> dict[str, str]:
        """Return what the path says of all rows: the file's name without a timestamp, and folders such as day=3."""
        return {FILE: _undated(Path(self.given))} | _partitions(Path(self.given)) if is_path(self.given) else {}


def named_sources(data: Any) -> tuple[list[NamedSource], list[str]]:
    """Return the tables with their names, and the files of a folder that are left out."""
    tables = listed(data)
    if not tables:
        raise ValueError("data names no table")
    sources: list[NamedSource] = []
    left_out = []
    for name, given in zip(_names(tables), tables, strict=True):
        if is_folder(given) and not parquet_parts(given):
            files, summaries = _tables_in(Path(given).expanduser())
            own = _names_within(Path(given).expanduser(), files) if len(tables) == 1 else [name] * len(files)
            sources += map(NamedSource, own, files)
            left_out += [file.name for file in summaries]
        else:
            sources.append(NamedSource(name, given))
    return sources, left_out


def check_files_of_arms(sources: list[NamedSource], may_differ: bool) -> None:
    """Refuse to take files about different things, such as two tasks, for one arm. Each source here is an arm."""
    files = [(each.name, each.path_columns[FILE]) for each in sources if each.path_columns]
    for arm, count in Counter(name for name, _ in files).items():
        own = sorted({file for name, file in files if name == arm})
        if len(own) > 1 and not may_differ:
            raise ValueError(
                f"the folder {arm!r} has files with different names ({quoted(own, 6)}), which may measure different "
                f"things. Keep one, as with --where {FILE}={own[0]}. If they do belong together, give --where "
                f"'{FILE}=*', and also --item-column {FILE} if each numbers its items anew"
            )
        if count > len(own):
            warn(f"the folder {arm!r} has {count:,} files, which are read as one arm; to choose, name the files")
    unlike = sorted({file for name, file in files if name.rpartition("/")[2] not in file})
    if len(unlike) > 1 and not may_differ:
        warn(f"the arms' files have different names ({quoted(unlike, 6)}); check that they measure the same thing")


def is_folder(given: Any) -> bool:
    return is_path(given) and Path(given).expanduser().is_dir()


def files_in(folder: Path) -> list[Path]:
    """Return the files at any depth, but for hidden ones and those that programs keep for themselves."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        found += [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
    return sorted(found)


def parquet_parts(given: Any) -> dict[Path, dict[str, str]]:
    """Return the files of a folder that holds one Parquet table in parts, each with the columns that its path gives."""
    if not is_folder(given):
        return {}
    folder = Path(given).expanduser()
    files = [file for file in files_in(folder) if file.suffix.lower() in PARQUET]
    parts = {file: _partitions(file.relative_to(folder)) for file in files}
    are_parts = all(columns or (file.parent == folder and _PART.match(file.name)) for file, columns in parts.items())
    return parts if are_parts or folder.suffix.lower() in PARQUET else {}


def _partitions(file: Path) -> dict[str, str]:
    pairs = (name.partition("=") for name in file.parent.parts)
    return {key: "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, sign, value in pairs if sign}


def _tables_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return a folder's tables, and apart from them the JSON files that stand beside JSON lines, as summaries do."""
    suffixes = {file: without_compression(file).suffix.lower() for file in files_in(folder)}
    with_lines = {file.parent for file, suffix in suffixes.items() if suffix in _LINES}
    summaries = [file for file, suffix in suffixes.items() if suffix == ".json" and file.parent in with_lines]
    tables = [file for file, suffix in suffixes.items() if suffix in _TABLES and file not in summaries]
    if not tables:
        raise ValueError(f"{folder}: it is a folder with no log of Inspect, and no table ({', '.join(_TABLES)})")
    return tables, summaries


def _names_within(folder: Path, files: list[Path]) -> list[str]:
    """Name each file by its subfolder, if all lie in subfolders and those are several."""
    parents = [file.parent for file in files]
    if folder in parents or len(set(parents)) == 1:
        return _names(files)
    distinct = list(dict.fromkeys(parents))
    names = dict(zip(distinct, _shortest_endings(distinct), strict=True))
    return [names[parent] for parent in parents]


def _names(tables: list[Any]) -> list[str]:
    """Name each table by its file, or by its folder where the files' names differ in no more than a timestamp."""
    paths = [
        Path(os.path.abspath(each)) if is_path(each) else Path(f"/table {number}")
        for number, each in enumerate(tables, 1)
    ]
    if len(set(paths)) < len(paths):
        raise ValueError(f"{max(paths, key=paths.count).name} is given twice")
    are_dated_alike = len(set(map(_undated, paths))) == 1 and all(_TIMESTAMP.search(path.name) for path in paths)
    by_folder = _shortest_endings([path.parent for path in paths]) if are_dated_alike else []
    stems = [path if path.is_dir() else without_compression(path).with_suffix("") for path in paths]
    return by_folder or _shortest_endings(stems) or list(map(str, tables))


def _shortest_endings(paths: list[Path]) -> list[str]:
    """Return as many last parts of the paths as it takes to tell them apart, or nothing if two are equal."""
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        names = ["/".join(path.parts[-depth:]) for path in paths]
        if len(set(names)) == len(names):
            return names
    return []


def _undated(file: Path) -> str:
    return _TIMESTAMP.sub("", without_compression(file).stem)


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)
