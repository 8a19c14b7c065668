"""Logs that Inspect itself wrote, with its offline model."""

import json
import shutil

import pytest
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, match

from bandit_envs import advise
from bandit_envs.warning_types import TableWarning
from table_support import STRICT, arms_of, table_of

pytestmark = [STRICT, pytest.mark.slow]

ARMS = {"mockllm/large": (4, 0.75), "mockllm/small": (4, 0.25)}


def answering(name, skill):
    """The model is right on the numbers below its skill."""

    def reply(messages, *settings):
        output = ModelOutput.from_content(name, "yes" if int(messages[-1].text) < skill else "no")
        return output.model_copy(update={"usage": ModelUsage()})

    return get_model(f"mockllm/{name}", custom_outputs=reply)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect")
    samples = [Sample(str(each), target="yes", id=f"q{each}", metadata={"odd": each % 2 == 1}) for each in range(4)]
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "INSPECT_CACHE_DIR"):
            patch.setenv(name, str(folder / "home"))
        eval(
            Task(samples, scorer=match(), name="numbers", epochs=2),
            [answering("small", 1), answering("large", 3)],
            log_dir=str(folder / "logs"),
            display="none",
            ctl_server=False,
            log_realtime=False,
        )
    return folder / "logs"


@pytest.fixture
def logs(written, tmp_path):
    return shutil.copytree(written, tmp_path / "logs")


def small_log(logs):
    return next(log for log in map(read_eval_log, logs.glob("*.eval")) if log.eval.model == "mockllm/small")


def as_another_run(log, logs):
    log.eval.task_id = "another"
    for sample in log.samples:
        sample.uuid = None
    write_eval_log(log, logs / "another.eval")


def test_a_folder_of_logs_needs_no_flag(logs, cli):
    advice = json.loads(cli("advise logs/ --json").out)
    assert (advice["leader"], advice["decided"]) == ("mockllm/large", False)
    assert sorted(arm["mean"] for arm in advice["arms"]) == [0.25, 0.75]
    assert advise(logs, target="table").answer == "mockllm/large"
    assert arms_of(list(logs.glob("*.eval"))) == ARMS
    assert arms_of(logs, where="metadata.odd=true") == {"mockllm/large": (2, 0.5), "mockllm/small": (2, 0)}


def test_two_logs_go_through_a_gate(logs, cli):
    small, large = sorted(logs.glob("*.eval"), key=lambda path: read_eval_log(path).eval.model, reverse=True)
    finished = cli(f"gate {large} {small} --json")
    assert (finished.status, [each["item"] for each in json.loads(finished.out)["worse"]]) == (1, ["q1", "q2"])


def test_a_copy_in_json_is_the_same_run(logs):
    write_eval_log(small_log(logs), logs / "copy.json")
    assert arms_of(logs / "copy.json", reward_column="match") == {"mockllm/small": (4, 0.25)}
    assert table_of(logs).unaveraged.counts.tolist() == [8, 8]


def test_logs_of_different_tasks_are_refused_until_one_is_chosen(logs):
    log = small_log(logs)
    log.eval.task = "words"
    as_another_run(log, logs)
    with pytest.raises(ValueError, match=r"different tasks \('numbers', 'words'\).*--where task=numbers"):
        advise(logs)
    assert arms_of(logs, where="task=numbers") == ARMS
    assert arms_of(logs, item_column="task,id")["mockllm/small"] == (8, 0.25)


def test_runs_of_a_model_with_other_settings_are_other_arms(logs):
    log = small_log(logs)
    log.eval.model_generate_config.temperature = 0.5
    as_another_run(log, logs)
    assert arms_of(logs) == ARMS | {"mockllm/small (temperature=0.5)": (4, 0.25)}


def test_several_scores_need_a_choice(logs):
    log = small_log(logs)
    for sample in log.samples:
        sample.scores["judge"] = Score(value={"tone": "P", "facts": 1})
    write_eval_log(log)
    with pytest.raises(ValueError, match=r"several scores.*--reward-column: match, judge.tone, judge.facts"):
        advise(logs)
    assert arms_of(logs, reward_column="match") == ARMS
    assert arms_of(log.location, reward_column="judge.tone") == {"mockllm/small": (4, 0.5)}


def test_a_run_that_was_cut_short_has_no_score_on_the_task(logs):
    log = small_log(logs)
    log.status, log.samples = "cancelled", [each for each in log.samples if each.id == "q0"]
    write_eval_log(log)
    with pytest.warns(TableWarning, match=r"'mockllm/small' has a score for only 2 of its 8 .*cancelled"):
        advice = advise(logs, target="table")
    assert not advice.decided and {item for _, item in advice.next_cells} <= {"q1", "q2", "q3"}


def test_what_cannot_be_read_is_named(logs, saved, monkeypatch):
    with pytest.raises(ValueError, match=r"table\.csv is no log of Inspect"):
        advise([logs, saved("arm,reward / a,1")])
    saved("no archive", "logs/broken.eval")
    with pytest.raises(ValueError, match=r"broken\.eval: Inspect cannot read this log"):
        advise(logs)
    monkeypatch.setattr("bandit_envs.inputs.extras.has_extra", lambda extra: False)
    with pytest.raises(ImportError, match=r"pip install '\.\[inspect\]'"):
        advise(logs)
