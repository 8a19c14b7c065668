import base64
import html
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from bandit_envs import Answer, Pull
from bandit_envs.evaluation import evaluate, exact_score, load_results, lower_bound, replay
from bandit_envs.evaluation.analysis.episodes import item_edges
from bandit_envs.evaluation.harness import make_plan, run_plan
from bandit_envs.evaluation.storage.fingerprint import of_task
from bandit_envs.evaluation.storage.records import EntryKey
from support import untimed

pytestmark = pytest.mark.slow

DRAWN = "BestArm-v0 --means 0.9,0.5,0.1 --paired --n-items 60"
COLUMNS = {"arm_column": "arm", "item_column": "item", "reward_column": "score"}
SUITE = """
env = "BestArm-v0"
means = [0.9, 0.5, 0.1]
episodes = 5
agents = ["auto", "uniform,pulls=30"]

[[problems]]
name = "shared"
paired = true
n_items = 300
sweep = { target = ["table", "population"] }

[[problems]]
name = "independent"
"""


class Reader:
    """Pays for the whole table, in its own way, and keeps what it saw."""

    def __init__(self, is_backwards):
        self.is_backwards = is_backwards
        self.tables = []

    def reset(self, problem, rng):
        self.problem = problem
        rng.random(7 * self.is_backwards)

    def act(self, stats):
        unfinished = np.flatnonzero(stats.counts < self.problem.n_items)
        if len(unfinished):
            return Pull(unfinished[-1], 3) if self.is_backwards else Pull(unfinished)
        self.tables.append([stats.scores(arm).tolist() for arm in range(self.problem.n_arms)])
        return Answer(int(stats.means.argmax()))


class ByItsScore:
    """Each arm has one score on all items. It gets that share of the items or, in every other episode, one."""

    def __init__(self):
        self.episodes = 0

    def reset(self, problem, rng):
        self.problem = problem
        self.episodes += 1

    def act(self, stats):
        arms = np.arange(self.problem.n_arms)
        if stats.total == 0:
            return Pull(arms)
        if stats.total == len(arms) and self.episodes % 2:
            return Pull(arms, (stats.means * self.problem.n_items).round().astype(int) - 1)
        return Answer(int(stats.means.argmax()))


def long_table(scores):
    cells = [(f"arm {arm}", item, score) for (arm, item), score in np.ndenumerate(scores)]
    return pd.DataFrame(cells, columns=["arm", "item", "score"])


def plots_in(page):
    plots = [ElementTree.fromstring(base64.b64decode(each)) for each in re.findall('base64,([^"]*)', page)]
    return [" ".join(" ".join(plot.itertext()).split()) for plot in plots]


@pytest.mark.parametrize("target", ["table", "population"])
@pytest.mark.parametrize("origin", ["data", "means"])
def test_all_agents_meet_one_order_of_the_items_in_an_episode(origin, target):
    arms = {"means": [0.7, 0.5, 0.3], "n_items": 20}
    if origin == "data":
        arms = {"data": long_table(np.random.default_rng(0).random((3, 20))), **COLUMNS}
    one, other = Reader(is_backwards=False), Reader(is_backwards=True)
    evaluate("BestArm-v0", [one, other], episodes=4, jobs=1, paired=True, target=target, **arms)
    assert one.tables == other.tables
    assert len({str(sorted(table)) for table in one.tables}) == 4


def test_every_output_has_the_share_of_the_table_and_the_target(cli, tmp_path):
    run = cli(f"run {DRAWN} --target population --agent uniform,pulls=15 --agent auto --episodes 5 --jobs 1 --out a")
    summary = pd.read_csv("a/summary.csv").set_index("agent")
    assert summary["share_of_table"].to_dict() == pytest.approx((summary["mean_samples"] / 180).to_dict())
    assert summary["share_of_table_low"]["auto"] < summary["share_of_table"]["auto"]
    assert set(summary["target"]) == {"population"}
    assert re.search(r"uniform,pulls=15 +heuristic +5 +population +45 +25%", run.out)
    assert "| population | 45 | 25% |" in (tmp_path / "a/summary.md").read_text()
    page = (tmp_path / "a/report.html").read_text()
    assert all("the population behind these 60 items" in text for text in (run.out, page))
    assert "Uniform, pulls = 15 25% of the table no guarantee" in plots_in(page)[0]
    assert "Uniform, pulls = 15 (no guarantee)" in page.partition("Paired differences")[2]
    assert not {"lower_bound", "samples_per_h1"} & set(summary)


def test_a_report_is_rebuilt_from_the_store_alone_and_its_command_repeats_the_run(cli, tmp_path):
    long_table(np.random.default_rng(0).random((3, 20))).to_csv("cells.csv", index=False)
    table = "--data cells.csv --arm-column arm --item-column item --reward-column score"
    run = cli(f"run BestArm-v0 {table} --paired --agent auto --agent sequential-halving --episodes 4 --jobs 1 --out a")
    assert "these 20 items alone" in run.out
    page = (tmp_path / "a/report.html").read_text()
    assert cli(html.unescape(re.search("<pre>bandit-envs (.*?)</pre>", page)[1]) + " --jobs 1 --out b").status == 0
    assert untimed(tmp_path / "a/episodes.csv").equals(untimed(tmp_path / "b/episodes.csv"))
    (tmp_path / "cells.csv").unlink()
    (tmp_path / "c").mkdir()
    shutil.copy("a/results.sqlite", "c")
    assert cli("report c").status == 0
    assert (tmp_path / "c/report.html").read_text() == page


def test_the_picture_has_each_arms_cells_by_its_true_rank(tmp_path):
    depths = np.random.default_rng(0).permutation(30) + 1
    data = long_table(np.tile(depths[:, None] / 40, 40))
    plan = make_plan("BestArm-v0", [ByItsScore()], 4, 0, {"data": data, "paired": True, **COLUMNS})
    run_plan(plan, jobs=1, out=tmp_path, report=False)
    expected = 0.5 * (np.arange(40) < np.arange(30, 0, -1)[:, None])
    expected[:, 0] = 1
    np.testing.assert_array_equal(load_results(tmp_path).paid_cells[EntryKey("BestArm-v0", "ByItsScore")], expected)


@pytest.mark.parametrize(("n_arms", "n_items"), [(1, 1), (3000, 20), (2, 100_000)])
def test_the_picture_stays_small_for_any_table(n_arms, n_items, tmp_path):
    pulls = min(n_items, 10)
    table = {"n_arms": n_arms, "n_items": n_items, "paired": True}
    evaluate("BestArm-v0", f"uniform,pulls={pulls}", episodes=2, jobs=1, out=tmp_path, **table)
    (paid,) = load_results(tmp_path).paid_cells.values()
    assert max(paid.shape) <= 250
    assert (paid @ np.diff(item_edges(n_items)) == pulls).all()
    assert (tmp_path / "report.html").stat().st_size < 200_000


def test_notes_say_why_an_agent_paid_for_everything_or_stayed_undecided(cli):
    out = cli(f"run {DRAWN} --agent ucb-e --agent ucb-e,share=0.5 --episodes 2 --jobs 1").out
    assert re.findall(r"(\S+) spends its budget, which is the whole table", out) == ["ucb-e"]
    close = "run BestArm-v0 --means 0.51,0.5 --paired --n-items 20 --target population --agent auto --episodes 3"
    assert "more items would help" in cli(f"{close} --jobs 1").out
    assert "a larger budget would help" in cli(f"{close} --jobs 1 --budget 10").out


def test_a_suite_shows_shares_for_its_paired_problems_alone(cli, tmp_path):
    (tmp_path / "mine.toml").write_text(SUITE)
    out = cli("run mine.toml --jobs 1 --out a").out
    assert re.search(r"uniform,pulls=30 +\S+ +10% +[\d.]+% +heuristic", out)
    assert "the table itself in 1 of them, and the population behind its items in 1" in out
    page = (tmp_path / "a/report.html").read_text()
    shares = page.partition("Cells paid, as a share of the table")[2].partition("</table>")[0]
    assert (shares.count(">10% <small>("), "independent" in shares) == (2, False)
    assert "Uniform, pulls = 30 (no guarantee)" in shares
    assert re.search(r"Uniform, pulls = 30\s+\(no guarantee,", plots_in(page)[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"paired": False}, "paired changed"),
        ({"target": "table"}, "target changed from population to table"),
        ({"n_items": 30}, "n_items changed from 4 to 30"),
        ({"data": long_table(np.array([[1, 1, 1, 0], [0, 0, 0, 1]]))}, "the data changed"),  # only in its pairing
    ],
)
def test_results_on_other_items_are_not_mixed_in(change, message, tmp_path):
    def play(episodes, arguments):
        plan = make_plan("BestArm-v0", "uniform,pulls=2", episodes, 0, arguments)
        return run_plan(plan, jobs=1, out=tmp_path, report=False)

    data = long_table(np.array([[1, 1, 1, 0], [1, 0, 0, 0]]))
    arguments = {"data": data, "paired": True, "target": "population", **COLUMNS}
    play(2, arguments)
    with pytest.raises(ValueError, match=message):
        play(2, arguments | change | ({"target": None} if "paired" in change else {}))
    assert len(play(3, arguments).episodes) == 3


def test_independent_arms_are_keyed_by_nothing_of_shared_items():
    plain, spelled = (make_plan("TopK-v0", "auto", 1, 0, given).tasks[0] for given in ({}, {"paired": False}))
    assert of_task(plain, 0) == of_task(spelled, 0)
    assert not of_task(plain, 0).keys() & {"paired", "target", "n_items"}


def test_a_replay_is_the_episode_of_the_run(cli):
    arguments = {"means": [0.9, 0.5, 0.1], "paired": True, "n_items": 60}
    samples = evaluate("BestArm-v0", "auto", episodes=3, jobs=1, **arguments).episodes["samples"][2]
    assert f"after {samples} samples" in cli(f"run {DRAWN} --agent auto --replay 2").out
    assert replay("BestArm-v0", "auto", episode=2, named=True, **arguments)[-1] == Answer(0)


def test_the_figures_of_independent_arms_are_refused():
    with pytest.raises(ValueError, match="no lower bound for shared items"):
        lower_bound("BestArm-v0", means=[0.9, 0.5], distribution="bernoulli", paired=True, n_items=100)
    with pytest.raises(ValueError, match="MeanSign-v0 cannot be paired"):
        exact_score("ah-test", means=0.7, paired=True, n_items=100)


@pytest.mark.parametrize(
    ("flags", "offered", "left_out"),
    [("", "ah-race", "paired-race"), ("--paired --n-items 9", "paired-race", "ah-race")],
)
def test_the_agents_that_an_error_offers_can_play(flags, offered, left_out, cli):
    choices = cli(f"run BestArm-v0 --agent optmai {flags}").err.partition("choose from: ")[2].strip().split(", ")
    assert (offered in choices, "ucb-e" in choices, left_out in choices) == (True, True, False)


def test_list_says_what_needs_shared_items(cli):
    entries = {entry.split()[0]: entry for entry in re.split(r"\n  (?=\S)", cli("list").out)}
    assert "only with --paired" in entries["t-race"]
    assert "MeanSign-v0, BestArm-v0 (also with --paired)" in entries["auto"]
    assert "--paired" not in entries["ah-race"]
    assert "share=0.02" in entries["rare-wins"]
