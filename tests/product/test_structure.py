import ast
import importlib
import shutil
import subprocess
import sys

import pytest

from support import ROOT

EXPORTS = {
    "bandit_envs": "Answer Problem Pull Simulator Stats",
    "bandit_envs.wrappers": "GeometricBatches ScaledFeatures Shield StopAction",
    "bandit_envs.agents": "Agent as_policy boundaries make_agent with_stopping",
    "bandit_envs.agents.boundaries": "ah esah hoeffding lil lil2 union",
    "bandit_envs.agents.learned.vec_env": "BanditVecEnv",
    "bandit_envs.evaluation": "AgentError Results Study advise audit check_agent evaluate exact_score find_best "
    "load_results lower_bound replay train",
}


def imports_in(folder):
    paths = [path for path in (ROOT / folder).rglob("*.py") if path.resolve().is_relative_to(ROOT.resolve() / folder)]
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path, prefix + alias.name) for alias in node.names)


@pytest.mark.parametrize("name", EXPORTS)
def test_the_public_names(name):
    module = importlib.import_module(name)
    assert [each for each in module.__all__ if hasattr(module, each)] == EXPORTS[name].split()


@pytest.mark.parametrize(
    ("folder", "banned"),
    [("bandit_envs", ("bandit_envs.agents", "bandit_envs.evaluation")), ("agents", ("bandit_envs.evaluation",))],
)
def test_imports_run_leftwards(folder, banned):
    imports = list(imports_in(folder))
    assert len(imports) > 100
    assert [each for each in imports if each[1].startswith(banned)] == []


def test_only_learned_agents_import_torch():
    imports = [each for folder in ("bandit_envs", "agents", "evaluation") for each in imports_in(folder)]
    users = {path.parent.name for path, name in imports if name.startswith(("torch", "stable_baselines3", "sb3_"))}
    assert users == {"learned"}


def test_importing_loads_nothing_heavy_and_a_run_compiles_only_its_agents():
    script = (
        "import sys, bandit_envs, bandit_envs.tally as tally\n"
        "print(sorted({'pandas', 'matplotlib', 'torch'} & set(sys.modules)), tally.record.signatures)\n"
        "from bandit_envs.evaluation import evaluate\n"
        "evaluate('MeanSign-v0', 'ah-test', episodes=1)\n"
        "from bandit_envs.agents.loop import _run\n"
        "print([each[0].instance_class.__name__ for each in _run.signatures], 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] []\n['BoundaryWalk'] False\n"


def test_compiled_code_is_cached_until_any_source_changes(tmp_path):
    for name in ("bandit_envs", "agents", "evaluation"):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    script = (
        "from bandit_envs.evaluation import evaluate\nfrom bandit_envs.agents.loop import _run\n"
        "print(evaluate('MeanSign-v0', 'ah-test', episodes=1, means=1).episodes.samples[0], len(_run.stats.cache_hits))"
    )

    def run():
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip()

    assert [run(), run()] == ["21 0", "21 1"]
    callee = tmp_path / "agents/sign/boundary_test.py"
    callee.write_text(callee.read_text().replace("- abs(lead)", "- 100 * abs(lead)"))
    assert run() == "1 0"
