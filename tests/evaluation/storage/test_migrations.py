"""Stores of every version open, and only a merge into one, or an overwriting run, rewrites it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bandit_envs.evaluation import load_results, merge_results
from bandit_envs.evaluation.harness import make_plan, run_plan
from bandit_envs.evaluation.storage.migrations import VERSION
from bandit_envs.game.guarantee import Assumption, Guarantee, Kind
from support import STORED, Sweep

AGENTS = ["sprt,gap=0.1", "ah-test", "betting-test", "random"]
FACTS = {
    "sprt,gap=0.1": (Kind.HEURISTIC, set(), True),
    "ah-test": (Kind.PROVED, {Assumption.SUB_GAUSSIAN}, False),
    "betting-test": (Kind.PROVED, {Assumption.BOUNDED}, False),
    "random": (Kind.HEURISTIC, set(), False),
}


def execute(folder, script):
    with closing(sqlite3.connect(folder / "results.sqlite")) as store:
        store.executescript(script)


def version_in(folder):
    with closing(sqlite3.connect(folder / "results.sqlite")) as store:
        return store.execute("PRAGMA user_version").fetchone()[0]


def facts_in(folder):
    guarantees = {key.agent: entry.guarantee for key, entry in load_results(folder).entries.items()}
    return {agent: (each.kind, each.assumptions, each.is_told_more) for agent, each in guarantees.items()}


def play(folder, agents, episodes):
    return run_plan(make_plan("MeanSign-v0", agents, episodes, 0, {"means": 0.8}), out=folder, jobs=1, report=False)


@pytest.fixture(params=[1, 2])
def folder(request, tmp_path):
    """Four episodes of each agent, in each version of the format."""
    if request.param == 1:
        execute(tmp_path, Path(__file__).with_name("sign-v1.sql").read_text())
    else:
        shutil.copy(STORED / "results-v2.sqlite", tmp_path / "results.sqlite")
    assert version_in(tmp_path) == request.param
    return tmp_path


def test_it_opens_with_the_facts_of_its_guarantees_and_no_write(folder, monkeypatch):
    def read_only(path, **options):  # a file's mode would not hold root back
        return connect(f"{path.as_uri()}?mode=ro", uri=True, **options)

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", read_only)
    assert facts_in(folder) == FACTS
    assert load_results(folder).summary["episodes"].tolist() == [4] * 4


@pytest.mark.usefixtures("blank_figures")
def test_neither_a_report_nor_a_refused_run_changes_it(folder, cli):
    before = (folder / "results.sqlite").read_bytes()
    assert "For reference: told more" in cli("report .").out
    with pytest.raises(ValueError, match="only that release can resume"):
        play(folder, ["random"], 4)
    assert (folder / "results.sqlite").read_bytes() == before


@pytest.mark.usefixtures("blank_figures")
def test_a_merge_into_it_rewrites_it_whole_in_todays_version(folder):
    failure = '{"episode": 4, "message": "Oops", "traceback": ""}'
    execute(folder, f"UPDATE entries SET failure = '{failure}' WHERE agent = 'ah-test'")
    before = load_results(folder).episodes
    play(folder / "new", {"guess": "random"}, 4)
    merged = merge_results(folder / "new", out=folder)
    assert version_in(folder) == VERSION
    assert facts_in(folder) == FACTS | {"guess": FACTS["random"]}
    assert [(each.agent, each.message) for each in merged.failures] == [("ah-test", "Oops")]
    kept = merged.episodes.query("agent != 'guess'")[before.columns]
    assert kept.to_numpy().tolist() == before.to_numpy().tolist()


def test_a_later_version_is_refused_for_reading_and_for_writing(folder):
    execute(folder, f"PRAGMA user_version = {VERSION + 1}")
    for attempt in (lambda: load_results(folder), lambda: play(folder, ["random"], 4)):
        with pytest.raises(ValueError, match=f"format version {VERSION + 1}, and this release reads up to {VERSION}"):
            attempt()


def test_the_first_releases_top_k_has_a_fixed_budget_and_can_be_overwritten(tmp_path):
    shutil.copy(STORED / "results-v1.sqlite", tmp_path / "results.sqlite")
    assert load_results(tmp_path).problems["TopK-v0"].problem.fixed_budget is True
    plan = make_plan("TopK-v0", "uniform", 2, 0, {})
    assert len(run_plan(plan, out=tmp_path, jobs=1, overwrite=True, report=False).episodes) == 2
    assert version_in(tmp_path) == VERSION


def test_a_guarantee_is_ranked_by_its_facts_and_not_its_words(tmp_path):
    agent = Sweep()
    agent.guarantee = Guarantee("as told by Wald", Kind.PUBLISHED)
    run_plan(make_plan("BestArm-v0", [agent], 2, 0, {"means": [9, 0]}), out=tmp_path, report=False)
    assert load_results(tmp_path).leaderboard["place_with_guarantee"].tolist() == [1]


@pytest.mark.usefixtures("blank_figures")
def test_a_question_and_a_family_that_are_unknown_here_are_reported_as_stored(cli, tmp_path):
    assert cli("run TopK-v0 --agent uniform --episodes 2 --jobs 1 --out .").status == 0
    for known, unknown in (("top_k", "bottom_k"), ("bernoulli", "poisson")):
        execute(tmp_path, f"UPDATE problems SET description = replace(description, '{known}', '{unknown}')")
    assert "Ranked by regret" in cli("report .").out
    assert "poisson" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"kind": "proved"', '"kind": "proven"', "the guarantee.kind in the description of agent 'ah-test' cannot be"),
        ("BOUNDED", "BOUNCED", "cannot be 'BOUNCED'"),
        ("is_told_more", "is_sold_more", "has no guarantee.is_told_more"),
    ],
)
def test_damage_to_a_guarantee_is_named(old, new, cause, tmp_path):
    shutil.copy(STORED / "results-v2.sqlite", tmp_path / "results.sqlite")
    execute(tmp_path, f"UPDATE entries SET description = replace(description, '{old}', '{new}')")
    with pytest.raises(ValueError, match=f"is damaged.*{cause}"):
        load_results(tmp_path)


def test_a_store_of_version_3_has_its_sweep_rounds_and_curves(tmp_path):
    shutil.copy(STORED / "results-v3.sqlite", tmp_path / "results.sqlite")
    results = load_results(tmp_path)
    assert results.episodes["rounds"].tolist() == [1] * 6
    assert results.curves[["sigma", "pulls"]].to_numpy().tolist() == [[1, 3], [1, 6], ["unknown", 3], ["unknown", 6]]
    assert results.curves["mean_regret"].tolist()[1::2] == pytest.approx(results.summary["mean_regret"].tolist())
    assert "sweep={'sigma': [1, 'unknown']}" in results.command


@pytest.mark.usefixtures("blank_figures")
def test_a_store_of_version_3_gains_empty_times_when_it_is_rewritten(tmp_path):
    shutil.copy(STORED / "results-v3.sqlite", tmp_path / "results.sqlite")
    before = load_results(tmp_path)
    after = merge_results(tmp_path, out=tmp_path)
    assert (version_in(tmp_path), "seconds" in after.episodes, "mean_seconds" in after.summary) == (4, False, False)
    assert after.episodes.equals(before.episodes)
