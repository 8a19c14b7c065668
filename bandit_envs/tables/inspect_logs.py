"""The logs of Inspect as a long table, with a row for each model, sample and epoch. Inspect's own reader opens them."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.inputs.extras import require_extra
from bandit_envs.tables.folders import files_in, is_folder, is_path
from bandit_envs.tables.narrowing import rows_where, stated_apart
from bandit_envs.tables.numbers import values_of_words
from bandit_envs.tables.records import from_frame
from bandit_envs.tables.sheet import Sheet, warn
from bandit_envs.tables.words import given_names, listed, quoted

_JSON_LOG = re.compile(rb'\s*\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":')  # Inspect fixes this order.
_NO_EFFECT = ("max_retries", "timeout", "attempt_timeout", "max_connections", "adaptive_connections", "cache", "batch")
_LONGEST_SETTING = 40
_ENDINGS = {"error": "its run failed", "cancelled": "its run was cancelled", "started": "its run has not ended"}


@dataclass
class _Run:
    """A run is one task on one model, through all its retries."""

    header: Any  # This is the latest log, without its samples.
    samples: dict[tuple[str, int], Any] = field(default_factory=dict)  # The key is a sample's id and its epoch.

    @property
    def planned(self) -> list[tuple[str, int]]:
        spec = self.header.eval
        epochs = range(1, (spec.config.epochs or 1) + 1)
        stated = [(str(each), epoch) for each in spec.dataset.sample_ids or [] for epoch in epochs]
        return list(dict.fromkeys([*stated, *self.samples]))


def with_logs_read(options: TableArguments) -> TableArguments:
    """Return the options as they are or, if the data are Inspect's logs, with their table and its columns."""
    paths = _logs_among(options)
    if not paths:
        return options
    require_extra("inspect", "reading a log of Inspect")
    from inspect_ai.scorer import CORRECT, INCORRECT, NOANSWER, PARTIAL, value_to_float

    runs = _runs_in(paths)
    records = [(run, *each) for run, names in zip(runs, _names(runs), strict=True) for each in _records(run, *names)]
    if not any(scores for _, _, scores in records):
        raise ValueError("the logs hold no scored sample; a run needs a scorer, and must not have --no-log-samples")
    frame = pd.DataFrame([labels | scores for _, labels, scores in records], dtype=object)
    options = replace(options, arm_column=options.arm_column or "model", data=frame)
    options = replace(options, item_column="id") if options.item_column is None else options
    sheet = from_frame(frame, options)
    [kept] = rows_where([("the logs", sheet)], options.where)
    _check_tasks(list(frame["task"][kept].unique()), sheet, options)
    used = [record for record, is_kept in zip(records, kept, strict=True) if is_kept]
    scorers = list(dict.fromkeys(name for _, _, scores in used for name in scores))
    if options.reward_column is None and len(scorers) != 1:
        fault = f"several scores, so choose one with --reward-column: {', '.join(scorers)}" if scorers else "no scores"
        raise ValueError(f"the logs hold {fault}")
    with checks.blaming("the logs"):
        reward = sheet.header[sheet.find(scorers[0] if options.reward_column is None else options.reward_column)]
    _warn_of_runs(used, reward if reward in scorers else None)
    grades = {grade: value_to_float()(grade) for grade in (CORRECT, INCORRECT, PARTIAL, NOANSWER)}
    if not grades.keys().isdisjoint(sheet.labels(sheet.find(reward)).names):
        options = replace(options, values=values_of_words(grades) | values_of_words(options.values))
    return replace(options, reward_column=reward)


def _logs_among(options: TableArguments) -> list[Path]:
    """Return the logs that the data name. A JSON log is plain JSON for one who names its keys."""
    names_keys = options.sheet is not None or str(options.reward_column).startswith("scores.")

    def is_log(path: Path) -> bool:
        if path.suffix != ".json" or names_keys or not path.is_file():
            return path.suffix == ".eval" and path.is_file()
        with checks.naming(path), path.open("rb") as file:
            return _JSON_LOG.match(file.read(200)) is not None

    found = []
    for given in listed(options.data):
        paths = [Path(given).expanduser()] if is_path(given) else []
        found.append(list(filter(is_log, files_in(paths[0]) if is_folder(given) else paths)))
    if any(found) and not all(found):
        other = listed(options.data)[found.index([])]
        raise ValueError(f"{other if is_path(other) else 'a DataFrame'} is no log of Inspect, as the other data are")
    return list(dict.fromkeys(path.resolve() for paths in found for path in paths))


def _runs_in(paths: list[Path]) -> list[_Run]:
    """Read the logs from the oldest on. A retry repeats the samples of its run, so each counts once, as last scored."""
    runs: dict[str, _Run] = {}
    seen: dict[str, str] = {}  # A sample that was copied to another run's log keeps its uuid.
    logs = [_read(path) for path in sorted(paths, key=lambda path: path.stat().st_mtime)]
    for header, samples in sorted(logs, key=lambda log: log[0].eval.created):
        key = next((seen[each.uuid] for each in samples if each.uuid in seen), header.eval.task_id or header.location)
        run = runs.setdefault(key, _Run(header))
        run.header = header
        for sample in samples:
            if sample.scores or header.invalidated or (str(sample.id), sample.epoch) not in run.samples:
                run.samples[str(sample.id), sample.epoch] = sample
        seen |= {sample.uuid: key for sample in samples if sample.uuid}
    return list(runs.values())


def _read(path: Path) -> tuple[Any, list[Any]]:
    from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries

    try:
        header = read_eval_log(path, header_only=True)
        if not header.invalidated:
            return header, read_eval_log_sample_summaries(path)
        samples = read_eval_log(path, exclude_fields={"messages", "events", "store", "attachments"}).samples
        return header, [
            each.summary().model_copy(update={"scores": None} if each.invalidation else {}) for each in samples
        ]
    except Exception as error:  # Each of the libraries behind Inspect's reader raises errors of its own.
        raise ValueError(f"{path}: Inspect cannot read this log: {str(error)[:200] or type(error).__name__}") from None


def _names(runs: list[_Run]) -> Iterator[tuple[str, str]]:
    """Yield each run's model and task, with the settings in which it differs from runs of the same name."""
    specs = [run.header.eval for run in runs]
    of_tasks = [{"dataset": spec.dataset.name, "version": spec.task_version, **spec.task_args} for spec in specs]
    tasks = _told_apart([spec.task for spec in specs], [spec.task for spec in specs], of_tasks)
    of_models = [
        {
            **spec.model_generate_config.model_dump(exclude=set(_NO_EFFECT)),
            **run.header.plan.config.model_dump(exclude=set(_NO_EFFECT), exclude_none=True),
            **spec.model_args,
            "solver": "+".join(step.solver for step in run.header.plan.steps),
            **{key: value for step in run.header.plan.steps for key, value in step.params.items()},
        }
        for run, spec in zip(runs, specs, strict=True)
    ]
    groups = [f"{task}\n{spec.model}" for task, spec in zip(tasks, specs, strict=True)]
    return zip(_told_apart([spec.model for spec in specs], groups, of_models), tasks, strict=True)


def _told_apart(names: list[str], groups: list[str], settings: list[dict[str, Any]]) -> list[str]:
    """Add to each name the settings that vary within its group. A long setting is given by a number."""
    members = defaultdict(list)
    for group, own in zip(groups, settings, strict=True):
        members[group].append(own)
    told = []
    for name, group, own in zip(names, groups, settings, strict=True):
        words = []
        for key in dict.fromkeys(key for each in members[group] for key in each):
            texts = list(dict.fromkeys(str(each.get(key)) for each in members[group]))
            if len(texts) > 1 and own.get(key) is not None:
                text = str(own[key])
                words.append(f"{key}={text if len(text) <= _LONGEST_SETTING else f'#{texts.index(text) + 1}'}")
        told.append(f"{name} ({' '.join(words)})" if words else name)
    return told


def _records(run: _Run, model: str, task: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield the labels and the scores of each planned sample. One that was not scored still lists its item."""
    for key in run.planned:
        labels = {"model": model, "task": task, "id": key[0], "epoch": key[1]}
        scores: dict[str, Any] = {}
        if sample := run.samples.get(key):
            labels |= {"total_time": sample.total_time, "working_time": sample.working_time}
            labels |= {f"metadata.{name}": value for name, value in sample.metadata.items()}
            for name, score in (sample.scores or {}).items():
                parts = score.value if isinstance(score.value, dict) else {"": score.value}
                scores |= {f"{name}.{part}" if part else name: value for part, value in parts.items()}
        yield labels, scores


def _check_tasks(tasks: list[str], sheet: Sheet, options: TableArguments) -> None:
    apart = stated_apart(sheet, options) + sheet.known(given_names(options.arm_column))
    if len(tasks) > 1 and sheet.find("task") not in apart:
        raise ValueError(
            f"the logs are of different tasks ({quoted(tasks, 6)}). Keep one, as with --where "
            f"{shlex.quote(f'task={tasks[0]}')}. To judge the models on all of them together, give --item-column "
            "task,id; to compare variants of one task, give --arm-column model,task"
        )


def _warn_of_runs(records: list[tuple[_Run, dict[str, Any], dict[str, Any]]], scorer: str | None) -> None:
    """Say where a model's mean is not the score that a finished run would have."""
    planned, scored = defaultdict(set), defaultdict(set)
    reasons: dict[str, set[str]] = defaultdict(set)
    questions: dict[tuple[str, str], set[str]] = defaultdict(set)
    for run, labels, scores in records:
        model, key = labels["model"], (labels["id"], labels["epoch"])
        sample = run.samples.get(key)
        planned[model].add((labels["task"], *key))
        if (scorer is None and scores) or pd.notna([scores.get(scorer or "")]).any():
            scored[model].add((labels["task"], *key))
        else:
            reasons[model].add(_why_unscored(run, sample))
        if sample is not None and isinstance(sample.input, str):
            questions[labels["task"], labels["id"]].add(sample.input)
    for model in (model for model in planned if len(scored[model]) < len(planned[model])):
        warn(
            f"{model!r} has a score for only {len(scored[model]):,} of its {len(planned[model]):,} samples "
            f"({'; '.join(sorted(reasons[model]))}), so its mean so far is not its score on the task"
        )
    if unlike := [key for (_, key), inputs in questions.items() if len(inputs) > 1]:
        warn(f"the sample {unlike[0]!r} has different inputs in different logs; give a shuffled data set fixed ids")
    reducers = {name for run, _, _ in records for name in run.header.eval.config.epochs_reducer or []} - {"mean"}
    if reducers:
        warn(f"a sample's epochs count as their mean here, while the task reduces them by {quoted(sorted(reducers))}")


def _why_unscored(run: _Run, sample: Any) -> str:
    if run.header.status in _ENDINGS:
        return _ENDINGS[run.header.status]
    if sample is not None:
        return "some failed, which --missing-as 0 counts as wrong" if sample.error else "some were left unscored"
    results = run.header.results
    return "it was stopped early" if results is not None and results.early_stopping else "the others are not in its log"
