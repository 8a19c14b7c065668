"""The folders and modules of `bandit_envs/` stand in one order, and each imports only from those before it."""

import ast

import pytest

from support import ROOT

PACKAGE = ROOT / "bandit_envs"
ORDER = (
    "arrays",
    "locks",
    "warning_types",
    "simulator",
    "jit",
    "inputs",
    "game",
    "tables",
    "arms",
    "stopping",
    "lower_bounds",
    "questions",
    "episodes",
    "env",
    "vector",
    "wrappers",
    "agents",
    *(
        f"evaluation.{name}"
        for name in (
            *("text", "lower_bounds", "planning", "execution", "storage", "analysis", "report"),
            *("verdict", "journal", "study", "gating"),
            *("sklearn_search", "inspect_race"),
            *("harness", "advising", "training", "recording", "merging", "auditing", "reproduce", "cli"),
        )
    ),
)


def sources_of(part):
    path = (ROOT if part.startswith(("agents", "evaluation")) else PACKAGE).joinpath(*part.split("."))
    return sorted(path.rglob("*.py")) if path.is_dir() else [path.with_suffix(".py")]


def parts_in(folder):
    folders = {path.parent.name for path in folder.glob("*/__init__.py")}
    return folders | {path.stem for path in folder.glob("*.py")} - {"__init__"}


def imported_parts(source):
    """Yield the part behind each import, also of those within functions and those for type checkers alone."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, *path = (prefix + alias.name).split(".")
                if package == "bandit_envs":
                    yield ".".join(path[: 2 if path[:1] == ["evaluation"] else 1])


def test_every_part_has_a_place():
    in_evaluation = {f"evaluation.{name}" for name in parts_in(ROOT / "evaluation")}
    assert parts_in(PACKAGE) - {"evaluation"} | {"agents"} | in_evaluation == set(ORDER)


def test_an_import_within_a_function_is_found():
    source = "def f():\n    from bandit_envs import env\n    import numpy, bandit_envs.evaluation.cli"
    assert list(imported_parts(source)) == ["env", "evaluation.cli"]


@pytest.mark.parametrize("part", ORDER)
def test_a_part_imports_nothing_that_comes_after_it(part):
    later = ORDER[ORDER.index(part) + 1 :]
    upward = {
        f"{path.name} imports {imported}"
        for path in sources_of(part)
        for imported in imported_parts(path.read_text(encoding="utf-8"))
        if imported in later
    }
    assert upward == set()
