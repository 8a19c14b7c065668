from pathlib import Path

import pytest

from bandit_envs.evaluation import evaluate, load_results

pytestmark = pytest.mark.usefixtures("blank_figures")

OLD = "arm,wins,trials\n0,45,50\n1,5,50\n"
PAST = {"data": "old.csv", "successes_column": "wins", "trials_column": "trials"}
RUN = {"means": [0.9, 0.1], "epsilon": 0.1, "episodes": 2, "jobs": 1, "past": PAST}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.csv").write_text(OLD)


def test_a_stored_run_says_who_used_the_past_and_resumes_only_with_the_same():
    agents = ["auto", "uniform,budget=derived"]
    evaluate("Threshold-v0", agents, out="run", **RUN)
    names = load_results("run").names
    assert [names[agent].endswith("with the past") for agent in agents] == [True, False]
    report = Path("run/report.html").read_text()
    assert "The past matches 2 of the 2 arms" in report
    assert "can steer auto. The other agents ignore it." in report
    assert "past={'data': 'old.csv'" in report.replace("&#39;", "'")
    Path("old.csv").write_text(OLD.replace("45", "44"))
    with pytest.raises(ValueError, match="the past changed"):
        evaluate("Threshold-v0", agents, out="run", **RUN)


def test_a_suite_finds_its_past_beside_it():
    Path("suite").mkdir()
    Path("old.csv").rename("suite/old.csv")
    Path("suite/mine.toml").write_text(
        '[[problems]]\nenv = "Threshold-v0"\nmeans = [0.9, 0.1]\nagents = ["auto"]\nepisodes = 1\n'
        'past = { data = "old.csv", successes_column = "wins", trials_column = "trials" }\n'
    )
    assert evaluate("suite/mine.toml", jobs=1).leaderboard["name"][0].endswith("with the past")
