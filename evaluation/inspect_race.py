"""An Inspect task as a race: each model has its own copy of the task, which a study feeds with samples.

The copies take their samples from a `SampleSource`, so a sample holds one of Inspect's slots only once it is needed.
"""

import contextvars
import copy
import inspect
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import anyio
import inspect_ai
from inspect_ai import Epochs, SampleSource, Task, TaskSource, enqueue_sample, task_with
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import EvalLog, EvalSample, write_eval_log
from inspect_ai.model import GenerateConfigArgs, Model
from inspect_ai.scorer import INCORRECT, NOANSWER, Score, mean_score, value_to_float
from inspect_ai.util import display_type, materialize_media, registry_info

from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.journal.history import Request, StudyWarning
from bandit_envs.evaluation.journal.settings import StudyOptions
from bandit_envs.evaluation.study.stopping_early import keep_rewards
from bandit_envs.evaluation.study.study import Study
from bandit_envs.evaluation.verdict.verdict import Decision
from bandit_envs.inputs import checks
from bandit_envs.inputs.options import check_keywords, options_of, spelled_out

_SETTLED_BY_THE_RACE = ("slack", "items", "agent", "by", "sigma", "threshold", "question", "past")
_REFUSED = {
    **dict.fromkeys(["model", "model_args", "model_base_url"], "make each of the models with get_model()"),
    **dict.fromkeys(["sample_id", "sample_shuffle"], "filter or shuffle the task's dataset"),
    **dict.fromkeys(["max_tasks", "trace"], "all models must run at once; concurrency limits the samples"),
    **dict.fromkeys(["score", "run_samples"], "a race needs the samples' scores"),
    **dict.fromkeys(["log_convert", "tamper_evident_store"], "the logs are edited once the race has ended"),
    "task_retry_attempts": "give retries",
}
_MEDIA = ("image", "audio", "video", "document")  # Each is a type of content, and the field that refers to its file.
_WORDS_FOR_ZERO = (INCORRECT.lower(), NOANSWER.lower(), "no", "false")
_PARTIAL = "A race ran only some of the task's samples here, so their mean is not this model's score."


@spelled_out(StudyOptions, without=_SETTLED_BY_THE_RACE)
def race_models(
    task: Task | Callable[..., Task],
    models: Iterable[str | Model] | Mapping[str, str | Model],
    *,
    scorer: str | None = None,
    concurrency: int = 8,
    **options: Any,
) -> Decision:
    """Find the best model on an Inspect task, and run each only as far as that needs. It needs the `inspect` extra.

    Inspect runs the samples, with the task's solvers, scorers and epochs, and writes a log for each model. A sample
    that errs is lost, which counts against the claim, and `fail_on_error` says whether the run goes on. A model that
    has not run every sample has no score: its mean in the result is NaN, and its log has no metrics.

    Args:
        task: A `Task`, or a function that returns one.
        models: Inspect's names of the models, or `Model` objects. A dict gives them names of your own.
        scorer: The name of the score to race on, if there are several. "name.key" picks one of a dict of values.
            Default: the task's headline metric, or its only scorer.
        concurrency: The most samples in flight at once, over all models. More are quicker, and some are then wasted.
        bounds: The lowest and the highest score of a sample. Default: 0 and 1.
        retries: How often Inspect runs a sample again that errs, which is its `retry_on_error`. A sample that a stop
            of the run has cut off is then run again too. The answer is about samples with that many retries.
        **options: Any other keyword goes to `inspect_ai.eval`, such as `log_dir`, `epochs`, `limit` or `temperature`.

    Returns:
        The decision.

    Raises:
        ValueError: If an argument or a score is not valid, or the log is another study's.
        RuntimeError: If Inspect stops a model's run before the verdict. The error says how to go on.
    """
    own = {name: options.pop(name) for name in options_of(race_models) if name in options}
    _check_for_eval(options)
    named = _by_name(models)
    task = _checked_task(task, options.pop("task_args", {}))
    samples = _samples_of(task, options.pop("limit", None))
    scoring = _Scoring(task, scorer, options.get("epochs"))
    concurrency = checks.integer("concurrency", concurrency, 1)
    own["retries"] = max(own.get("retries") or 0, options.pop("retry_on_error", None) or 0)
    items = [_item(sample, task, scoring) for sample in samples.values()]
    with closing(Study(named, items=items, agent="paired-race", **{"bounds": (0, 1)} | own)) as study:
        if not study.done:
            options = {"display": "none", "retry_on_error": own["retries"]} | options
            race = _Race(study, task, named, samples, scoring, concurrency, options)
            try:
                race.run()
            except BaseException as error:
                error.add_note(keep_rewards(study, study.result.samples, error, has_log=bool(own.get("log"))))
                if (study.pending or study.result.lost) and not own["retries"]:
                    error.add_note("Add retries=1, or the samples that erred or were cut off count as lost.")
                raise
        return _without_partial_means(study.result, len(samples))


class _Scoring:
    """It makes one number of a sample's scores in all its epochs."""

    def __init__(self, task: Task, chosen: str | None, epochs: int | Epochs | None) -> None:
        names = _score_names(task)
        if chosen is None and (headline := task.headline_metric) and headline.scorer:
            chosen = ".".join(dict.fromkeys(filter(None, [headline.scorer, headline.score])))
        if not names:
            raise ValueError("the task has no scorer, so there is nothing to compare the models by")
        if chosen is None and len(names) > 1:
            raise ValueError(f"the task has several scorers: {', '.join(names)}. Choose one, as in scorer={names[0]!r}")
        self.chosen = chosen or names[0]
        self._name, _, self._key = (self.chosen, "", "") if self.chosen in names else self.chosen.rpartition(".")
        checks.choice("scorer", self._name or self.chosen, names)
        given = epochs if isinstance(epochs, Epochs) else Epochs(epochs or task.epochs or 1)
        self.epochs: int = given.epochs
        self._reduce = (given.reducer or task.epochs_reducer or [mean_score()])[0]

    def of_epoch(self, sample: EvalSample) -> Score | None:
        """Return None if the sample is unscored, which Inspect marks with NaN."""
        if (score := (sample.scores or {}).get(self._name)) is None:
            return None
        value = score.value
        if isinstance(value, Mapping):
            if self._key not in value:
                choices = ", ".join(repr(f"{self._name}.{key}") for key in value)
                raise ValueError(f"the scorer {self._name} gives several values; as scorer, choose one of {choices}")
            value = value[self._key]
        return None if value is None or value != value else Score(value=_number(value, self.chosen))

    def reduced(self, scores: list[Score]) -> float:
        return float(value_to_float()(self._reduce(scores).value))


class _Race(TaskSource):
    """Inspect calls all its `async` methods in one event loop."""

    def __init__(
        self,
        study: Study,
        task: Task,
        models: dict[str, str | Model],
        samples: dict[str, Sample],
        scoring: _Scoring,
        concurrency: int,
        options: dict[str, Any],
    ) -> None:
        self._study = study
        self._task = task
        self._models = models
        self._samples = samples
        self._scoring = scoring
        self._concurrency = concurrency
        self._runs = len(samples) * scoring.epochs
        self._options = options | {"fail_on_error": self._errors_that_fail(options)}
        self._scores_errors = bool(self._setting("score_on_error"))
        self._goes_on = self._scores_errors or bool(self._setting("continue_on_fail"))
        self._errors = dict.fromkeys(models, 0)
        self._contexts: dict[str, contextvars.Context] = {}  # A sample joins the task in whose context it is enqueued.
        self._wakings: dict[str, anyio.Event] = {}
        self._in_flight: dict[tuple[str, str], Request] = {}  # Its keys are a model's name and a sample's id.
        self._epochs: dict[Request, dict[int, Score | None]] = defaultdict(dict)
        self._logs: dict[str, EvalLog] = {}
        self._is_over = False
        self._error: Exception | None = None
        self._advance: Callable[[int, str], None]

    def run(self) -> None:
        with progress_bar(self._study.budget, self._study.result.samples) as self._advance:
            try:
                logs = inspect_ai.eval(self, model=None, max_tasks=len(self._models), **self._options)
                self._logs |= {log.location: log for log in logs}
            finally:
                for log in self._logs.values():
                    self._withdraw_partial_metrics(log)
        failures = [f"{log.eval.model}: {log.error.message}" for log in self._logs.values() if log.error]
        if self._error is not None:
            raise self._error
        if self._study.result.decided or (self._study.done and not failures):
            for failure in failures:
                warnings.warn(f"the result stands, though Inspect stopped {failure}", StudyWarning, stacklevel=3)
        elif failures or (logs and all(log.status != "cancelled" for log in logs)):
            raise RuntimeError(" ".join(["Inspect stopped before the verdict.", *failures]))
        else:
            raise KeyboardInterrupt  # Inspect answers Ctrl-C by cancelling its tasks, and returns.

    def initial_tasks(self) -> list[Task]:
        """Inspect calls this once it has read the keys in `.env`, which the models need."""
        if display_type() == "conversation":
            raise ValueError("display='conversation' runs one model at a time, and a race needs all at once")
        return [self._task_of(name) for name in self._models]

    async def task_complete(self, log: EvalLog) -> None:
        self._logs[log.location] = log
        self._end()

    def _task_of(self, name: str) -> Task:
        async def next_samples() -> list[Sample] | None:
            self._contexts[name], self._wakings[name] = contextvars.copy_context(), anyio.Event()
            await self._hand_out()
            if not self._is_over:
                await self._wakings[name].wait()
            return None if self._is_over else []

        async def complete(sample: EvalSample) -> None:
            await self._take(name, sample.id, sample.epoch, sample)

        async def abandoned(sample: Sample, epoch: int) -> None:
            await self._take(name, sample.id, epoch, None)

        source = SampleSource.from_samples(
            [], next_samples=next_samples, sample_complete=complete, sample_abandoned=abandoned
        )
        task = task_with(copy.copy(self._task), dataset=source, model=self._models[name])
        task.dataset = MemoryDataset([], name=self._task.dataset.name, location=self._task.dataset.location)
        return task

    async def _hand_out(self) -> None:
        """Nothing is paid for until every model has started."""
        room = self._concurrency - len(self._in_flight)
        if self._is_over or not room or len(self._contexts) < len(self._models):
            return
        asked = {(request.arm, self._study.item(request)["id"]): request for request in self._study.ask(room)}
        self._in_flight |= asked
        for name, sample_id in asked:
            self._contexts[name].run(enqueue_sample, await _with_its_media(self._samples[sample_id]))
            self._wakings[name].set()
        if not self._in_flight:
            self._end()

    async def _take(self, name: str, sample_id: str | int, epoch: int, sample: EvalSample | None) -> None:
        if sample is not None and sample.error:
            self._errors[name] += 1
            if not self._goes_on and 0 < self._options["fail_on_error"] <= self._errors[name]:
                self._end()  # Inspect is about to stop this model, and would cut off whatever it were sent now.
        is_scored = sample is not None and (self._scores_errors or not sample.error)
        try:
            self._note((name, str(sample_id)), epoch, self._scoring.of_epoch(sample) if is_scored else None)
            await self._hand_out()
        except Exception as error:  # The samples in flight are paid for, so Inspect must not cancel them.
            self._error = self._error or error
            self._end()

    def _note(self, cell: tuple[str, str], epoch: int, score: Score | None) -> None:
        if (request := self._in_flight.get(cell)) is None:  # An operator has had a finished sample run again.
            return
        self._epochs[request][epoch] = score
        if len(self._epochs[request]) < self._scoring.epochs:
            return
        del self._in_flight[cell]
        scores = [each for _, each in sorted(self._epochs.pop(request).items()) if each is not None]
        if len(scores) < self._scoring.epochs:
            self._study.give_up(request)
        else:
            self._study.tell(request, self._scoring.reduced(scores))
        self._advance(1, "samples")

    def _end(self) -> None:
        self._is_over = True
        for waking in self._wakings.values():
            waking.set()

    def _setting(self, name: str) -> Any:
        return getattr(self._task, name) if self._options.get(name) is None else self._options[name]

    def _errors_that_fail(self, options: dict[str, Any]) -> float:
        """Inspect would apply a share only at the end, and to the samples that ran, so this makes it a count."""
        limit = self._task.fail_on_error if options.get("fail_on_error") is None else options["fail_on_error"]
        if limit is False:
            return False
        return max(math.ceil(limit * self._runs), 1) if limit and limit < 1 else limit or True

    def _withdraw_partial_metrics(self, log: EvalLog) -> None:
        results = log.results
        if results and any((each.scored_samples or 0) < len(self._samples) for each in results.scores):
            results.scores, results.headline = [], None
            results.metadata = (results.metadata or {}) | {"partial": _PARTIAL}
            write_eval_log(log, header_only=True)


def _check_for_eval(options: dict[str, Any]) -> None:
    for name in options.keys() & _REFUSED.keys():
        raise ValueError(f"race_models takes no {name}: {_REFUSED[name]}")
    known = {*inspect.signature(inspect_ai.eval).parameters, *GenerateConfigArgs.__annotations__}
    check_keywords(options, sorted((known | options_of(race_models).keys()) - {"tasks", "kwargs", *_REFUSED}))


def _by_name(models: Any) -> dict[str, str | Model]:
    if isinstance(models, Mapping):
        return dict(models)
    if isinstance(models, str) or not isinstance(models, Iterable):
        raise ValueError(f"models must be a list of the models to compare, not {models!r}")
    named: dict[str, str | Model] = {}
    for model in models:
        if str(model) in named:
            raise ValueError(f"the model {str(model)!r} is given twice; to tell two apart, name them in a dict")
        named[str(model)] = model
    return named


def _checked_task(task: Any, arguments: dict[str, Any]) -> Task:
    made = task(**arguments) if callable(task) else task
    if not isinstance(made, Task):
        raise ValueError(f"task must be one Inspect Task, or a function that returns one, not {made!r:.80}")
    if made.sample_source is not None or made.early_stopping is not None:
        raise ValueError("a race chooses the samples itself, so the task needs a fixed dataset and no early_stopping")
    return made


def _samples_of(task: Task, limit: int | tuple[int, int] | None) -> dict[str, Sample]:
    """Return the samples by their ids as text. As in Inspect, one without an id is numbered from 1."""
    numbered = [
        sample.model_copy(update={"id": place}) if sample.id is None else sample
        for place, sample in enumerate(task.dataset, 1)
    ]
    samples: dict[str, Sample] = {}
    for sample in numbered[slice(*limit) if isinstance(limit, tuple) else slice(limit)]:
        if str(sample.id) in samples:
            raise ValueError(f"the task's dataset has two samples with the id {sample.id!r}")
        samples[str(sample.id)] = sample
    return samples


def _item(sample: Sample, task: Task, scoring: _Scoring) -> dict[str, Any]:
    """A log knows its items by their content, so it refuses to go on with another task, scorer or number of epochs."""
    # A message's id is drawn anew in each process.
    text = sample.input if isinstance(sample.input, str) else [(each.role, each.text) for each in sample.input]
    measured = (task.name, task.version, scoring.chosen, scoring.epochs)
    return {"id": str(sample.id), "input": text, "target": sample.target, "choices": sample.choices, "by": measured}


async def _with_its_media(sample: Sample) -> Sample:
    """Inspect loads the media of a fixed dataset, and leaves that to the source of any other."""
    if isinstance(sample.input, str):
        return sample
    sample = sample.model_copy(deep=True)
    for message in sample.input:
        for content in [] if isinstance(message.content, str) else message.content:
            if content.type in _MEDIA:
                reference = getattr(content, content.type)
                setattr(content, content.type, await materialize_media(reference, getattr(content, "mime_type", None)))
    return sample


def _score_names(task: Task) -> list[str]:
    """Return the names under which Inspect keeps a sample's scores. It shows those from a dict of scorers nowhere."""
    if given := getattr(task, "_score_names", None):
        return list(given)
    bases = [registry_info(scorer).name.rpartition("/")[2] for scorer in task.scorer or []]
    return [f"{base}{bases[:place].count(base) or ''}" for place, base in enumerate(bases)]


def _number(value: Any, name: str) -> float:
    """Inspect counts a value that it cannot read as 0, which would hide the better model."""
    number = float(value_to_float()(value))
    if number or isinstance(value, int | float) or str(value).lower() in _WORDS_FOR_ZERO or not str(value).strip("0."):
        return number
    raise ValueError(f"the scorer {name} gave {value!r:.80}, which is neither a number nor one of Inspect's grades")


def _without_partial_means(decision: Decision, n_samples: int) -> Decision:
    means = {name: mean if decision.counts[name] == n_samples else math.nan for name, mean in decision.means.items()}
    return replace(decision, means=means, arms=decision.arms.assign(mean=decision.arms["arm"].map(means)))
