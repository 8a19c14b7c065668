"""A run resumes only with the code that began it. Under any other, it still opens and merges."""

import importlib.metadata
import shutil
import sqlite3
import sys
from contextlib import closing

import pandas as pd
import pytest

from bandit_envs import __version__
from bandit_envs.evaluation import SetupWarning, load_results, merge_results
from bandit_envs.evaluation.execution import pickling
from bandit_envs.evaluation.harness import make_plan, run_plan
from bandit_envs.evaluation.storage import fingerprint, resume
from support import STORED

NUMPY = importlib.metadata.version("numpy")
INSTALLED_AGENT = """
from bandit_envs import Answer

class First:
    def reset(self, problem, rng): pass
    def act(self, stats): return Answer(0)
"""


def run(folder, *agents, episodes=3, **options):
    plan = make_plan("BestArm-v0", agents, episodes, 0, {"n_arms": 2})
    return run_plan(plan, out=folder, jobs=1, report=False, **options).episodes


def with_old_numpy(name):
    return "1.0" if name == "numpy" else importlib.metadata.version(name)


@pytest.mark.parametrize("agent", ["uniform,pulls=2", "random"], ids=["the same agent", "another agent"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ((resume, "__version__", "0.0.1"), rf"from bandit-envs 0.0.1, and only that .* \(this is {__version__}\)"),
        ((fingerprint, "version", with_old_numpy), rf"played with numpy 1.0 \(this is numpy {NUMPY}\)\. "),
        ((fingerprint, "source_digest", lambda: "edited"), "played with the bandit-envs source edited"),
    ],
    ids=["release", "library", "edit"],
)
def test_other_code_is_named_and_never_mixed_in(change, message, agent, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(*change)
        before = run(tmp_path, "uniform,pulls=2")
    with pytest.raises(ValueError, match=message):
        run(tmp_path, agent, episodes=5)
    pd.testing.assert_frame_equal(load_results(tmp_path).episodes, before)
    assert run(tmp_path, agent, episodes=2, overwrite=True)["agent"].tolist() == [agent] * 2


@pytest.mark.parametrize("package", ["bandit_envs", "agents", "evaluation"])
def test_an_edit_to_any_part_of_the_package_counts_as_other_code(package, tmp_path, monkeypatch):
    monkeypatch.setattr(getattr(pickling, package), "__file__", str(tmp_path / "__init__.py"))
    (tmp_path / "folder").mkdir()
    digests = set()
    for text in ("bonus = 1", "bonus = 2"):
        (tmp_path / "folder/module.py").write_text(text)
        digests.add(pickling.source_digest.__wrapped__())
    assert len(digests) == 2


@pytest.mark.usefixtures("blank_figures")
def test_a_merge_with_what_other_code_played_does_not_resume(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(fingerprint, "version", with_old_numpy)
        run(tmp_path / "old", "uniform,pulls=2")
    run(tmp_path / "new", "random")
    assert len(merge_results(tmp_path / "old", out=tmp_path / "new").episodes) == 6
    with pytest.raises(ValueError, match=r"played with numpy 1\.0"):
        run(tmp_path / "new", "uniform,pulls=2", episodes=5)


def execute(folder, script):
    with closing(sqlite3.connect(folder / "results.sqlite")) as store:
        store.executescript(script)


@pytest.fixture
def old_and_new(tmp_path, monkeypatch):
    """Two runs share an agent. Other code played the old one, in which each episode took 99 samples."""
    with monkeypatch.context() as earlier:
        earlier.setattr(fingerprint, "version", with_old_numpy)
        run(tmp_path / "old", "uniform,pulls=2")
    execute(tmp_path / "old", "UPDATE episodes SET samples = 99")
    run(tmp_path / "new", "uniform,pulls=2", "random", episodes=5)
    return tmp_path / "old", tmp_path / "new"


def samples_of_uniform(results):
    return results.episodes.query("agent != 'random'")["samples"].tolist()


@pytest.mark.usefixtures("blank_figures")
def test_a_merge_keeps_one_side_whole_of_an_agent_that_other_code_played(old_and_new):
    old, new = old_and_new
    with pytest.warns(SetupWarning, match=r"new: uniform,pulls=2 was played there with other code .*numpy 1\.0"):
        merged = merge_results(old, new)
    assert samples_of_uniform(merged) == [99] * 3
    assert merged.summary["episodes"].tolist() == [3, 5]
    with pytest.warns(SetupWarning, match="only the earlier episodes are kept"):
        assert samples_of_uniform(merge_results(old, out=new)) == [4] * 5
    assert samples_of_uniform(load_results(old)) == [99] * 3
    assert len(run(new, "uniform,pulls=2", episodes=6)) == 11  # it still resumes


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM episodes WHERE episode = 0",
        """UPDATE entries SET failure = '{"episode": 3, "message": "Oops", "traceback": ""}'""",
    ],
    ids=["interrupted", "failed"],
)
def test_an_attempt_without_results_gives_way_to_other_code(script, old_and_new):
    old, new = old_and_new
    execute(old, script)
    for folders in ((old, new), (new, old)):
        with pytest.warns(SetupWarning, match="with other code"):
            assert samples_of_uniform(merge_results(*folders)) == [4] * 5


@pytest.mark.usefixtures("blank_figures")
def test_the_release_stands_for_code_that_was_not_recorded(old_and_new, tmp_path):
    old, new = old_and_new
    run(tmp_path / "both", "random")
    for folder in (old, new):
        execute(folder, """UPDATE entries SET description = replace(description, '"code"', '"unused"')""")
    execute(old, f"UPDATE run SET description = replace(description, '{__version__}', '0.0.1')")
    merge_results(old, out=tmp_path / "both")
    execute(new, "DELETE FROM episodes WHERE entry = 2; DELETE FROM entries WHERE id = 2")
    for first in (old, tmp_path / "both"):
        with pytest.warns(SetupWarning, match=r"with other code .* than before \(bandit-envs 0\.0\.1\)"):
            assert samples_of_uniform(merge_results(first, new)) == [99] * 3


@pytest.mark.slow
def test_an_upgrade_of_the_package_that_an_agent_is_installed_from_is_named(tmp_path, monkeypatch):
    packages = tmp_path / "site-packages"
    about = packages / "their_agents.dist-info"
    about.mkdir(parents=True)
    (packages / "their_agents.py").write_text(INSTALLED_AGENT)
    (about / "top_level.txt").write_text("their_agents")
    (about / "METADATA").write_text("Name: their-agents\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(packages)
    try:
        run(tmp_path / "out", "their_agents:First")
        (about / "METADATA").write_text("Name: their-agents\nVersion: 1.1\n")
        with pytest.raises(ValueError, match=r"the version of their-agents changed from 1\.0 to 1\.1"):
            run(tmp_path / "out", "their_agents:First")
    finally:
        sys.modules.pop("their_agents", None)


def test_results_of_an_earlier_release_are_kept_and_the_way_on_is_named(cli, tmp_path):
    shutil.copy(STORED / "results-v1.sqlite", "results.sqlite")
    err = cli("run TopK-v0 --agent uniform --out .").err
    assert all(words in err for words in ("bandit-envs 0.1.0", "report` still reads", "another folder", "--overwrite"))
    assert (tmp_path / "results.sqlite").read_bytes() == (STORED / "results-v1.sqlite").read_bytes()
