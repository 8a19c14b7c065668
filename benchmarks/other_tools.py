"""`RaceSearchCV` beside `GridSearchCV`, and `race_models` beside a full run of Inspect. They need those two extras."""

import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from shared_items import has_data
from timing import DATA, Figure

_GRID = {"C": np.logspace(-1, 4, 6), "gamma": np.logspace(-7, 0, 8)}
_GOOD = 0.9  # A good setting has at least this mean accuracy.
_SEEDS = 5
_SETS_OF_MODELS = 40


def search_fits() -> Iterator[Figure]:
    """An SVC on 500 rows of digits. These figures do not depend on the machine."""
    from sklearn.model_selection import KFold

    results = _search("GridSearchCV", _GRID, cv=5).cv_results_
    settings = zip(results["params"], results["mean_test_score"], strict=True)
    good = [{name: [value] for name, value in each.items()} for each, score in settings if score >= _GOOD]
    for name, grid, cv, share in [
        ("48 settings, 5 folds", _GRID, 5, 0.5),
        ("48 settings, 10 folds", _GRID, 10, 1),
        ("48 settings, 50 folds", _GRID, KFold(50, shuffle=True, random_state=0), 1),
        (f"the {len(good)} good settings, 5 folds", good, 5, 1),
    ]:
        full = _search("GridSearchCV", grid, cv=cv)
        races = [_search("RaceSearchCV", grid, cv=cv, random_state=seed) for seed in range(_SEEDS)]
        fits = [race.n_fits_ for race in races]
        all_fits = len(full.cv_results_["params"]) * full.n_splits_
        same = sum(race.best_index_ == full.best_index_ for race in races)
        note = f" ± {_standard_error(fits):.0f} of {all_fits:,} (the same pick: {same} of {_SEEDS})"
        yield Figure(f"RaceSearchCV, {name}: fits", float(np.mean(fits)), share * all_fits, True, note)


def search_time() -> Iterator[Figure]:
    """The two searches take turns, after one warm-up each. Workers' CPU time is not seen, so two jobs have none."""
    for jobs in (1, 2):
        ratios = [
            _seconds("RaceSearchCV", n_jobs=jobs, random_state=seed) / _seconds("GridSearchCV", n_jobs=jobs)
            for seed in range(1 + _SEEDS)
        ]
        wall, cpu = np.median(ratios[1:], axis=0)
        note = f" (CPU time: {cpu:.2f})" if jobs == 1 else ""
        yield Figure(f"RaceSearchCV, n_jobs={jobs}: wall time / GridSearchCV's", wall, 1, True, note)


def inspect_calls() -> Iterator[Figure]:
    """Random sets of four models, whose recorded results on HumanEval+ an offline model replays through Inspect."""
    if not has_data():
        return
    from inspect_ai import Task
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import match

    from bandit_envs.evaluation import race_models

    rows = pd.read_json(DATA / "llm" / "humaneval+.jsonl", lines=True)
    table = rows.pivot(index="example_id", columns="model", values="pass1")
    task = Task([Sample(problem, target="pass", id=problem) for problem in table.index], scorer=match())
    shares, right = [], 0
    for seed in range(_SETS_OF_MODELS):
        four = table.iloc[:, np.random.default_rng(seed).permutation(table.shape[1])[:4]]
        calls: list[str] = []
        with tempfile.TemporaryDirectory() as folder:
            models = {name: _replaying(four[name], calls) for name in four}
            answer = race_models(task, models, seed=seed, log_dir=folder).answer
        shares.append(100 * len(calls) / four.size)
        right += four[answer].sum() == four.sum().max()
    note = f" ± {_standard_error(shares):.1f} (the best model: {right} of {_SETS_OF_MODELS})"
    yield Figure("race_models, four models on HumanEval+: % of the calls", float(np.mean(shares)), 60, True, note)


def _search(kind: str, grid: Any, **options: Any) -> Any:
    from sklearn.datasets import load_digits
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    from bandit_envs.evaluation import RaceSearchCV

    images, digits = load_digits(return_X_y=True)
    search = {"GridSearchCV": GridSearchCV, "RaceSearchCV": RaceSearchCV}[kind](SVC(), grid, **options)
    return search.fit(images[:500], digits[:500])


def _seconds(kind: str, **options: Any) -> np.ndarray:
    started = np.array([time.perf_counter(), time.process_time()])
    _search(kind, _GRID, cv=5, **options)
    return np.array([time.perf_counter(), time.process_time()]) - started


def _replaying(passes: pd.Series, calls: list[str]) -> Any:
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def reply(messages: list[Any], *settings: Any) -> ModelOutput:
        calls.append(messages[-1].text)
        output = ModelOutput.from_content("replay", "pass" if passes[calls[-1]] else "fail")
        output.usage = ModelUsage()  # Otherwise the mock would download a tokenizer to count with.
        return output

    return get_model(f"mockllm/{passes.name}", custom_outputs=reply)


def _standard_error(values: list[Any]) -> float:
    return float(np.std(values, ddof=1) / np.sqrt(len(values)))
