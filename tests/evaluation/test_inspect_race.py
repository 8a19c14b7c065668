import math
import os
import signal
import socket
from collections import Counter

import anyio
import pytest
from inspect_ai import Epochs, Task, task
from inspect_ai.dataset import Sample
from inspect_ai.log import list_eval_logs, read_eval_log
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, includes, match, mean, scorer
from inspect_ai.solver import generate

from bandit_envs.evaluation import StudyWarning, advise, race_models

pytestmark = pytest.mark.slow
N = 12
SKILLS = {"weak": 1, "strong": 11}


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch, unsynced):
    monkeypatch.chdir(tmp_path)
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "INSPECT_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setattr(socket.socket, "connect", lambda *arguments: pytest.fail("a test reached for the network"))


class Models:
    """Each model is right on the numbers below its skill. `answer` may stand in for that."""

    def __init__(self, skills=SKILLS, answer=None):
        self.calls, self.skills, self.answer = [], skills, answer
        self.all = [get_model(f"mockllm/{name}", custom_outputs=self.replier(name)) for name in skills]

    def replier(self, name):
        async def reply(messages, *settings):
            number = int(messages[-1].text)
            self.calls.append((name, number))
            self.last_message = messages[-1]
            await anyio.lowlevel.checkpoint()
            text = (self.answer and self.answer(name, number)) or ("yes" if number < self.skills[name] else "no")
            return ModelOutput.from_content(name, text).model_copy(update={"usage": ModelUsage()})

        return reply

    def race(self, task, **options):
        return race_models(task, self.all, **{"ctl_server": False, "log_realtime": False} | options)


def numbers(size=N, **options):
    return Task([Sample(str(number), target="yes") for number in range(size)], **{"scorer": match()} | options)


def logs():
    return {log.eval.model: log for log in map(read_eval_log, list_eval_logs("logs"))}


def failing(*cells):
    def answer(name, number):
        if (name, number) in cells or name in cells:
            raise ConnectionError("the provider is down")

    return answer


@scorer(metrics={"*": [mean()]})
def parts():
    async def score(state, target):
        is_right = state.output.completion == target.text
        return Score(value={"right": int(is_right), "wrong": int(not is_right), "word": "fine"})

    return score


@pytest.mark.parametrize("limits", [{}, {"max_samples": 1, "max_connections": 1, "concurrency": 3}])
def test_it_runs_only_what_the_verdict_needs_and_shows_no_partial_mean(limits):
    models = Models({"weak": 1, "strong": 11, "close": 10})
    result = models.race(task(name="numbers")(lambda: numbers()), **limits)
    counts = Counter(f"mockllm/{name}" for name, _ in models.calls)
    assert (result.answer, result.test, result.counts) == ("mockllm/strong", "paired-race", counts)
    assert len(set(models.calls)) == len(models.calls) < 3 * N
    assert math.isnan(result.means["mockllm/weak"]) and result.means["mockllm/strong"] == 11 / N
    assert result.arms["mean"].isna().sum() == sum(count < N for count in counts.values())
    assert "nan" not in str(result) + result._repr_html_()
    weak, strong = logs()["mockllm/weak"], logs()["mockllm/strong"]
    assert (weak.eval.task, weak.status, len(weak.samples)) == ("numbers", "success", counts["mockllm/weak"])
    assert weak.results.scores == [] and "not this model's score" in weak.results.metadata["partial"]
    assert strong.results.scores[0].metrics["accuracy"].value == 11 / N


def test_an_error_stops_the_run_and_its_log_goes_on():
    broken = Models(answer=lambda *cell: len(broken.calls) >= 6 and failing("strong")(*cell))
    with pytest.raises(RuntimeError, match=r"(?s)mockllm/strong: .*the provider is down") as stop:
        broken.race(numbers(), concurrency=2, log="study.csv")
    assert "Add retries=1" in stop.value.__notes__[-1]
    mended = Models()
    result = mended.race(numbers(), log="study.csv", retries=1)
    assert (result.answer, result.lost) == ("mockllm/strong", 0)
    assert set(mended.calls) & set(broken.calls) <= set(broken.calls[-3:])
    assert advise("study.csv").answer == "mockllm/strong"
    again = Models()
    assert again.race(numbers(), log="study.csv").answer == "mockllm/strong" and not again.calls
    with pytest.raises(ValueError, match="its study has other items"):
        again.race(numbers(scorer=includes()), log="study.csv")


@pytest.mark.parametrize("setting", [{"fail_on_error": False}, {"continue_on_fail": True}])
def test_an_erring_sample_is_lost_where_inspect_goes_on(setting):
    result = Models(answer=failing("strong")).race(numbers(4, **setting))
    assert (result.outcome, result.lost) == ("undecided", 4)


def test_a_share_of_errors_is_one_of_the_whole_dataset(tmp_path):
    models = Models(answer=failing("strong"))
    with pytest.raises(RuntimeError, match="the provider is down"):
        models.race(numbers(), fail_on_error=0.25, concurrency=1)
    assert Counter(name for name, _ in models.calls)["strong"] == 3
    assert len(list(tmp_path.glob("bandit-envs-*.csv"))) == 1


def test_a_verdict_that_needs_no_failed_sample_stands():
    with pytest.warns(StudyWarning, match="the result stands, though Inspect stopped mockllm/weak"):
        assert Models(answer=failing("weak")).race(numbers(1)).answer == "mockllm/strong"


@pytest.mark.skipif(os.name != "posix", reason="it sends itself a signal")
def test_ctrl_c_keeps_what_was_paid():
    models = Models(answer=lambda *cell: len(models.calls) == 5 and signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt) as stop:
        models.race(numbers(), concurrency=1, log="study.csv")
    assert "The log has the 4 finished calls" in stop.value.__notes__[0]
    assert [log for log in logs().values() if log.results and log.results.scores] == []


def test_epochs_are_reduced_as_the_task_says():
    def every_other(name, number):
        answered[name, number] += 1
        return "yes" if name == "weak" and answered[name, number] % 2 else None

    answered = Counter()
    for epochs, answer in [(2, "mockllm/strong"), (Epochs(2, "max"), "mockllm/weak")]:
        models = Models({"weak": 0, "strong": 2}, answer=every_other)
        result = models.race(numbers(), epochs=epochs, limit=3)
        assert (result.answer, len(models.calls), result.table_cells) == (answer, 2 * result.samples, 6)


def test_inspects_cache_serves_a_second_race():
    models = Models()
    for _ in range(2):
        assert models.race(numbers(2, solver=generate(cache=True))).samples == len(models.calls) == 4


def test_one_of_several_scores_is_chosen():
    named = numbers(3, scorer={"plain": match(), "judge": parts()})
    assert Models().race(named, scorer="judge.wrong").answer == "mockllm/weak"
    assert Models().race(numbers(3, scorer=[match(), match()], headline_metric="match1")).answer == "mockllm/strong"
    with pytest.raises(ValueError, match=r"choose one of 'parts\.right', 'parts\.wrong'"):
        Models().race(numbers(1, scorer=parts()))
    with pytest.raises(ValueError, match="gave 'fine', which is neither"):
        Models().race(numbers(1, scorer=parts()), scorer="parts.word")


def test_a_samples_image_is_loaded(tmp_path):
    (tmp_path / "cat.png").write_bytes(b"\x89PNG")
    message = ChatMessageUser(content=[ContentText(text="5"), ContentImage(image=str(tmp_path / "cat.png"))])
    models = Models()
    assert models.race(Task([Sample([message], target="yes")], scorer=match())).answer == "mockllm/strong"
    assert models.last_message.content[1].image.startswith("data:image/png;base64,")


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"scorer": [match(), includes()]}, {}, "several scorers: match, includes. Choose one"),
        ({"scorer": {"a": match(), "b": match()}}, {}, "several scorers: a, b"),
        ({"scorer": None}, {}, "no scorer"),
        ({}, {"scorer": "matc"}, "did you mean 'match'"),
        ({}, {"epsilom": 0.1}, "did you mean 'epsilon'"),
        ({}, {"max_tasks": 1}, "all models must run at once"),
        ({}, {"concurrency": 0}, "concurrency"),
    ],
)
def test_bad_input_is_refused_before_any_call(settings, options, message):
    models = Models()
    with pytest.raises(ValueError, match=message):
        models.race(numbers(**settings), **options)
    assert not models.calls
