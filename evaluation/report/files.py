"""Writing pages and tables, whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from bandit_envs.evaluation.text import as_text, printable
from bandit_envs.inputs import checks


def _on_a_page(value: Any) -> Any:
    """Escape control characters, which HTML's escaping leaves. What a macro returns has been through here already."""
    return value if hasattr(value, "__html__") else printable(str(value))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    finalize=_on_a_page,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{path.name}.draft")
    with checks.naming(path):
        try:
            yield draft
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def rendered(template: str, **content: Any) -> str:
    return _TEMPLATES.get_template(template).render(**content)


def write_page(path: Path, template: str, **content: Any) -> None:
    write_text(path, rendered(template, **content))


def write_csv(path: Path, table: pd.DataFrame) -> None:
    safe = table.copy(deep=False)
    for name in table:
        if not pd.api.types.is_numeric_dtype(table[name].dtype):
            escaped = {cell: as_text(cell) for cell in table[name].unique() if as_text(cell) is not cell}
            if escaped:
                safe[name] = table[name].replace(escaped)
    with replacing(path) as draft:
        safe.to_csv(draft, index=False, encoding="utf-8")


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse, before the work, to replace what is there."""
    if path.is_dir() or (path.exists() and not overwrite):
        alternative = ", or give --overwrite" if path.is_file() else ""
        raise ValueError(f"{path} exists already; choose another name{alternative}")


def check_writable(path: Path) -> None:
    """Make the file's folder, so that one which cannot be written shows before the work."""
    with checks.naming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
