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
    "evaluation",
)


def sources_of(part):
    folder = ROOT / part if part in ("agents", "evaluation") else PACKAGE / part
    return sorted(folder.rglob("*.py")) if folder.is_dir() else [PACKAGE / f"{part}.py"]


def imported_parts(source):
    """Yield the part behind each import, also of those within functions and those for type checkers alone."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, _, rest = (prefix + alias.name).partition(".")
                if package == "bandit_envs":
                    yield rest.partition(".")[0]


def test_every_part_has_a_place():
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    modules = {path.stem for path in PACKAGE.glob("*.py")} - {"__init__"}
    assert folders | modules | {"agents", "evaluation"} == set(ORDER)


def test_an_import_within_a_function_is_found():
    source = "def f():\n    from bandit_envs import env\n    import bandit_envs.game.stats, numpy"
    assert list(imported_parts(source)) == ["env", "game"]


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
