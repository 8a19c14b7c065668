import gzip
import json

import pandas as pd
import pytest

from bandit_envs.agents import make_agent
from bandit_envs.evaluation import Study, advise
from studies import RATES, finish

pytestmark = pytest.mark.usefixtures("unsynced")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


def test_a_decided_study_is_decided_by_its_own_settings(log, cli):
    result = finish(Study(RATES, bounds=(0, 1), minimize=True, delta=0.2, epsilon=0.1, log=log))
    facts = json.loads(cli("advise log.csv --json").out)
    assert (facts["decided"], facts["leader"], facts["guarantee"]) == (True, "ç", result.guarantee)
    assert (facts["delta"], facts["epsilon"], facts["sample_next"]) == (0.2, 0.1, [])
    assert facts["shortfall"] <= 0.1
    assert "You may stop: with 80% confidence" in cli("advise log.csv").out


def test_a_log_is_known_in_other_forms(log):
    result = finish(Study(RATES, bounds=(0, 1), log=log))
    packed = log.with_suffix(".csv.gz")
    packed.write_bytes(gzip.compress(log.read_bytes()))
    for advice in (advise(packed), advise(pd.read_csv(log)), advise(log, arm_column="arm", reward_column="reward")):
        assert (advice.answer, advice.guarantee) == (result.answer, result.guarantee)


def test_a_log_read_as_a_plain_table_is_not_called_proved(log):
    finish(Study(RATES, bounds=(0, 1), log=log))
    with pytest.warns(UserWarning):
        assert advise(log, leave_out="ç", arm_column="arm", reward_column="reward").guarantee.startswith("conditional")


def test_a_table_with_the_same_headings_is_no_log():
    table = pd.DataFrame({"arm": ["a", "b"], "pull": 7, "reward": [0, 1], "format": "png"})
    assert advise(table, arm_column="arm", reward_column="reward").leader == "b"


def test_other_settings_are_a_second_test_and_the_other_direction_is_refused(log):
    finish(Study(RATES, bounds=(0, 1), budget=12, agent="betting-race", log=log))
    with pytest.warns(UserWarning, match="another test on the same rewards"):
        advice = advise(log, epsilon=1)
    assert advice.decided
    assert "2 settings tried" in advice.guarantee
    with pytest.raises(ValueError, match="its study has minimize=False"):
        advise(log, minimize=True)


def test_a_spent_budget_says_so(log):
    finish(Study(RATES, bounds=(0, 1), budget=12, log=log))
    advice = advise(log)
    assert (advice.decided, "budget ran out" in advice.note) == (False, True)
    assert advice.sample_next


def test_a_top_k_study_gives_its_whole_answer(log, cli):
    result = finish(Study(RATES, bounds=(0, 1), k=2, log=log))
    assert json.loads(cli("advise log.csv --json").out)["answer"] == result.answer
    assert "the top 2" in cli("advise log.csv").out


def test_the_answer_of_a_users_agent_is_read_from_the_log(log):
    study = Study(RATES, bounds=(0, 1), agent=make_agent("ah-race"), log=log)
    assert not advise(log).decided
    result = finish(study)
    assert (advise(log).answer, advise(log).guarantee) == (result.answer, result.guarantee)


def test_code_that_a_log_names_is_not_run(log):
    result = finish(Study(RATES, bounds=(0, 1), agent="top-two", log=log))
    log.write_text(log.read_text().replace('""top-two""', '""missing_module:Agent""'))
    assert "missing_module" in log.read_text()
    assert advise(log).answer == result.answer


def test_version_1_is_read_by_its_own_rules(log):
    rows = [f"'-5,{pull},1,1\nb,{pull + (pull > 1)},0,1\n" for pull in range(50)]
    log.write_text("arm,pull,reward,format\n" + "".join(rows) + "'-5,50,0.")
    advice = advise(log)
    assert advice.arms[["arm", "samples"]].to_numpy().tolist() == [["-5", 50], ["b", 2]]
    assert not advice.decided
