"""A change to this package blocks a resume if it alters results, and only then."""

import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest

from bandit_envs.agents import make_agent
from bandit_envs.evaluation import evaluate, load_results
from bandit_envs.evaluation.harness import make_plan, run_plan
from bandit_envs.evaluation.storage.fingerprint import RESULTS_VERSION
from support import ROOT, STORED, Sweep

pytestmark = pytest.mark.slow

SIGN = "auto random ah-test esah-test boundary-test exp-gap-test karp-kleinberg mixture-test sprt,gap=0.1 bayes-optimal"
BEST_ARM = "auto uniform ah-race esah-race lil-ucb lil-ucb-ls lil-lucb ah-lucb top-two track-and-stop kl-lucb"
TABLE = pd.DataFrame({"arm": list("aabbcc"), "reward": [0.9, 0.7, 0.1, 0.6, 0.2, 0.3]})
SEEDED = {
    "sign": ("MeanSign-v0", f"{SIGN} constant-test fixed-sample", {"budget": 3000}),
    "best arm": ("BestArm-v0", BEST_ARM, {"n_arms": 3, "sigma": 0.2, "budget": 3000}),
    "batches": (
        "BestArm-v0",
        "median-elimination exp-gap distribution-elimination",
        {"n_arms": 3, "epsilon": 0.2, "budget": 10**14},
    ),
    "betting": ("BestArm-v0", "auto", {"means": [0.9, 0.5, 0.2], "distribution": "bernoulli"}),
    "table": ("BestArm-v0", "uniform ah-race", {"data": TABLE, "budget": 900}),
    "top-K": ("TopK-v0", "auto optmai sar lucb sequential-halving", {"n_arms": 12, "k": 3}),
    "ranking": ("Ranking-v0", "auto ah-sort", {"n_arms": 3, "sigma": 0.2}),
}
# When one has to change, raise RESULTS_VERSION too, unless most episodes change: playing a few again then shows it.
DIGESTS = {
    2: {
        "sign": "d0932da7a2e4",
        "best arm": "3bfb064c3e6a",
        "batches": "4a7af8eef551",
        "betting": "45209d281234",
        "table": "49d211af47fc",
        "top-K": "abee4734664b",
        "ranking": "5ea77f84c028",
    }
}

RESUME = """
from bandit_envs.evaluation.harness import make_plan, run_plan
from bandit_envs import Answer, Pull
import sys

class Mine:
    def reset(self, problem, rng):
        pass
    def act(self, stats):
        return Answer(0) if stats.total else Pull(1)

plan = make_plan("BestArm-v0", ["uniform,pulls=2", Mine()], int(sys.argv[1]), 0, {})
print(len(run_plan(plan, out="out", jobs=1, report=False).episodes))
"""


class InPython:
    """Plays as the agent does, without the time that compiling its loop takes."""

    def __init__(self, spec):
        self.agent = make_agent(spec)

    def reset(self, problem, rng):
        self.agent.reset(problem, rng)

    def act(self, stats):
        return self.agent.act(stats)


@pytest.mark.parametrize("name", SEEDED)
def test_seeded_results_change_only_with_their_version(name):
    env_id, specs, arguments = SEEDED[name]
    agents = {spec: InPython(spec) for spec in specs.split()}
    episodes = evaluate(env_id, agents, episodes=4, jobs=1, **arguments).episodes
    played = episodes.drop(columns=["lower_bound", "rounds"], errors="ignore")
    text = played.to_csv(float_format="%.6g", lineterminator="\n")
    assert hashlib.sha256(text.encode()).hexdigest()[:12] == DIGESTS[RESULTS_VERSION][name]


def test_comments_and_moves_resume_and_another_measure_does_not(tmp_path):
    for name in ("bandit_envs", "agents", "evaluation"):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))

    def run(episodes):
        environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
        command = [sys.executable, "-c", RESUME, str(episodes)]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    def move(definition):
        (source,) = [path for path in sources if definition in path.read_text()]
        source.rename(source.with_name(f"moved_{source.name}"))
        module = ".".join(source.relative_to(tmp_path).with_suffix("").parts)
        source.write_text(f"# It has moved.\nfrom {module.replace(source.stem, 'moved_' + source.stem)} import *\n")

    sources = [*(tmp_path / "bandit_envs").rglob("*.py"), *(tmp_path / "evaluation").rglob("*.py")]
    assert run(3).stdout == "6\n"
    move("class Pull(")
    move("class Gaussian(")
    assert run(4).stdout == "8\n"
    (measures,) = {path.resolve() for path in sources if "class Measurer" in path.read_text()}
    measures.write_text(measures.read_text().replace("int(game.stats.total)", "int(game.stats.total) + 1"))
    assert "uniform,pulls=2 on BestArm-v0, episode 0 has samples 21 in place of 20" in run(5).stderr
    assert len(load_results(tmp_path / "out").episodes) == 8


def run(folder, *agents, **options):
    plan = make_plan("BestArm-v0", agents, 100, 0, {"n_arms": 2})
    return run_plan(plan, out=folder, jobs=1, report=False, **options).episodes


def as_if_by_other_code(folder, change=""):
    with closing(sqlite3.connect(folder / "results.sqlite")) as store:
        store.executescript(f"UPDATE entries SET description = replace(description, 'sha256:', 'other:'); {change}")


@pytest.mark.parametrize("change", ["outcome = 'undecided'", "samples = 1", "regret = 9"])
def test_a_rare_difference_is_found_also_for_an_agent_that_sits_out(change, tmp_path):
    before = run(tmp_path, "uniform,pulls=2")
    as_if_by_other_code(tmp_path, f"UPDATE episodes SET {change} WHERE episode = 77")
    with pytest.raises(ValueError, match="for uniform,pulls=2 on BestArm-v0, episode 77 has"):
        run(tmp_path, "random")
    pd.testing.assert_frame_equal(run(tmp_path, "uniform,pulls=2", overwrite=True), before)


def test_a_run_that_was_stored_without_lower_bounds_resumes(tmp_path):
    run(tmp_path, "uniform,pulls=2")
    as_if_by_other_code(tmp_path, "UPDATE episodes SET lower_bound = NULL")
    bounds = run(tmp_path, "random").groupby("agent", observed=True)["lower_bound"].count()
    assert bounds.to_dict() == {"uniform,pulls=2": 0, "random": 100}


def test_a_users_agent_is_checked_once_and_has_to_be_named_for_that(tmp_path):
    run(tmp_path, Sweep(1), "uniform,pulls=2")
    as_if_by_other_code(tmp_path)
    with pytest.raises(ValueError, match="name Sweep again"):
        run(tmp_path, "random")
    run(tmp_path, Sweep(1))
    assert len(run(tmp_path, "random")) == 300


def test_results_of_an_earlier_version_are_kept_and_the_way_on_is_named(cli, tmp_path):
    shutil.copy(STORED / "results-v1.sqlite", "results.sqlite")
    err = cli("run TopK-v0 --agent uniform --out .").err
    assert all(words in err for words in ("an earlier release", "report` still reads", "another folder", "--overwrite"))
    assert (tmp_path / "results.sqlite").read_bytes() == (STORED / "results-v1.sqlite").read_bytes()
