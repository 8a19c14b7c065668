import ast
import importlib
import inspect
import os
import pkgutil
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import bandit_envs
from bandit_envs.agents import make_agent
from bandit_envs.arms.family import FAMILIES
from bandit_envs.questions.registry import QUESTIONS
from support import ROOT


def nodes_in(*folders):
    for folder in folders:
        for path in (ROOT / folder).rglob("*.py"):
            if path.resolve().is_relative_to(ROOT.resolve() / folder):
                yield from ((path, node) for node in ast.walk(ast.parse(path.read_text())))


def imports_in(folder):
    for path, node in nodes_in(folder):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((path, prefix + alias.name) for alias in node.names)


def test_only_learned_agents_import_torch():
    imports = [each for folder in ("bandit_envs", "agents", "evaluation") for each in imports_in(folder)]
    users = {path.parent.name for path, name in imports if name.startswith(("torch", "stable_baselines3", "sb3_"))}
    assert users == {"learned"}


# Prints the names of the functions that numba compiled, and not those that it found in its cache.
COMPILING = """
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    {}
print(sorted({{each.data["dispatcher"].py_func.__qualname__ for _, each in recorder.buffer}}))
"""


def test_importing_loads_and_compiles_nothing_heavy():
    script = "import sys, bandit_envs; print({'numba', 'pandas', 'matplotlib', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
    script = COMPILING.format("import bandit_envs.env, bandit_envs.wrappers, bandit_envs.agents")
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.slow
def test_a_run_compiles_only_its_agents_and_keeps_them_until_any_source_changes(tmp_path):
    for name in ("bandit_envs", "agents", "evaluation"):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("kernels-*"))
    statement = (
        "import sys; from bandit_envs.evaluation import evaluate; "
        "print(evaluate('MeanSign-v0', 'ah-test', episodes=1, means=1).episodes.samples[0], 'torch' in sys.modules)"
    )

    def run():
        command = [sys.executable, "-c", COMPILING.format(statement)]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        result, compiled = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).splitlines()
        return result, ast.literal_eval(compiled)

    result, compiled = run()
    assert result == "21 False"
    assert sum(name.endswith(".decide") for name in compiled) == 1
    assert run() == ("21 False", [])
    source = tmp_path / Path(inspect.getfile(type(make_agent("ah-test")))).resolve().relative_to(ROOT.resolve())
    source.write_text(source.read_text() + "\n# An edit.\n")
    assert run() == ("21 False", compiled)


def test_the_changelog_and_the_citation_name_this_version():
    headings = [line for line in (ROOT / "CHANGELOG.md").read_text().splitlines() if line.startswith("## ")]
    assert headings[0] == f"## {bandit_envs.__version__}"
    assert f"version: {bandit_envs.__version__}" in (ROOT / "CITATION.cff").read_text().splitlines()


def test_only_numba_holds_users_back_from_a_new_release():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [each for name, listed in project["optional-dependencies"].items() if name != "test" for each in listed]
    bounded = [each for each in project["dependencies"] + extras if any(sign in each for sign in ("<", "==", "~="))]
    assert [each.partition(">")[0] for each in bounded] == ["numba"]


def test_every_folder_says_its_job_and_is_shipped():
    shipped = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [each.name for each in pkgutil.walk_packages(bandit_envs.__path__, "bandit_envs.") if each.ispkg]
    assert sorted(shipped) == sorted(["bandit_envs", *found])
    assert [name for name in shipped if not importlib.import_module(name).__doc__] == []


def test_nothing_branches_on_the_name_of_a_question_or_a_family():
    names = {*QUESTIONS, *FAMILIES}
    branches = [
        f"{path.name}:{node.lineno}"
        for path, node in nodes_in("bandit_envs", "agents", "evaluation")
        if isinstance(node, ast.Compare)
        and any(isinstance(part, ast.Constant) and part.value in names for part in ast.walk(node))
    ]
    assert branches == []
