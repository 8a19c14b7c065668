"""Cells paid, and their speed, on real tables of models by problems. docs/sources.md says where they are from."""

import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.evaluation import Study, evaluate
from timing import DATA, Figure, cart_pole, pulls_of, relative_rate

_FOLDER = DATA / "llm"
_LONG = {"arm_column": "model", "item_column": "example_id", "reward_column": "pass1", "paired": True}
_WIDE = {"wide": True, "paired": True}
LIVE_CODE_BENCH = {"data": _FOLDER / "lcb_codegen.jsonl", **_LONG}
_MBPP = _FOLDER / "mbpp_plus_wide.csv"
_EPISODES = 500
_LARGEST_FOR_RELAY = ((4, 62_500), (500, 500), (2000, 125))  # On any larger table, `auto` keeps the common order.
_LIVE_CELLS = 5000
_CASES: tuple[tuple[str, str, dict[str, Any], int], ...] = (
    ("LiveCodeBench", "BestArm-v0", LIVE_CODE_BENCH, 1520),
    ("HumanEval+", "BestArm-v0", {"data": _FOLDER / "humaneval+.jsonl", **_LONG}, 2030),
    ("MBPP+", "BestArm-v0", {"data": _MBPP, **_WIDE}, 3500),
    ("CRUXEval-output", "BestArm-v0", {"data": _FOLDER / "cruxeval_output_wide.csv", **_WIDE}, 2450),
    ("LiveCodeBench, top 5", "TopK-v0", LIVE_CODE_BENCH | {"k": 5}, 5400),
    (
        "LiveCodeBench, the population, with 8,000 items drawn",
        "BestArm-v0",
        LIVE_CODE_BENCH | {"target": "population", "n_items": 8000},
        2050,
    ),
)


def cells() -> Iterator[Figure]:
    """At delta = 0.05. These figures do not depend on the machine."""
    if not has_data():
        return
    for name, env_id, arguments, target in (*_CASES, *_with_a_past()):
        row = evaluate(env_id, "auto", episodes=_EPISODES, **arguments).summary.iloc[0]
        margin = row["mean_samples_high"] - row["mean_samples"]
        note = f" ± {margin:.0f} (wrong: {row['error_rate']:.1%}; undecided: {row['undecided_rate']:.1%})"
        yield Figure(f"{name}: cells", row["mean_samples"], target, True, note)


def _with_a_past() -> Iterator[tuple[str, str, dict[str, Any], int]]:
    """The better half of MBPP+'s models race, and the other half are their past. Ties go by the models' names."""
    table = pd.read_csv(_MBPP, index_col=0).sort_index().copy()
    rising = table.iloc[np.argsort(table.mean(axis=1).to_numpy(), kind="stable")].reset_index()
    past, candidates = rising[: len(rising) // 2], rising[len(rising) // 2 :]
    arguments = {"data": candidates, **_WIDE}
    yield "MBPP+, its better half", "BestArm-v0", arguments, 3100
    yield (
        "MBPP+, its better half, with the other as past",
        "BestArm-v0",
        arguments | {"past": past},
        2470,
    )


def speed() -> Iterator[Figure]:
    for n_arms, n_items in _LARGEST_FOR_RELAY:
        work = f"relay-race, live, {n_arms:,} arms on {n_items:,} items: milliseconds for a cell"
        yield Figure(work, 1000 * _seconds_for_a_live_cell(n_arms, n_items), 1, True)
    if not has_data():
        return
    for agent in ("paired-race", "lockstep-race", "relay-race"):
        rate = relative_rate(pulls_of("BestArm-v0", agent, 100, **LIVE_CODE_BENCH), cart_pole())
        yield Figure(f"{agent}, LiveCodeBench: time of a cell / of a CartPole-v1 step", 1 / rate, 10, True)


def _seconds_for_a_live_cell(n_arms: int, n_items: int) -> float:
    """With k = 2 it chooses items from the start, and the arms are tied, so that all stay in. Nothing is logged."""
    rng = np.random.default_rng(0)
    for budget in (100, _LIVE_CELLS):  # The first study compiles.
        options: dict[str, Any] = {"k": 2, "agent": "relay-race", "budget": budget, "seed": 0}
        study = Study(map(str, range(n_arms)), items=range(n_items), bounds=(0, 1), **options)
        started = time.process_time()
        while request := study.ask():
            study.tell(request, rng.random() < 0.5)
    return (time.process_time() - started) / _LIVE_CELLS


def has_data() -> bool:
    if not _FOLDER.is_dir():
        print(f"skipped: the tables of scores are not in {_FOLDER}", file=sys.stderr)
    return _FOLDER.is_dir()
