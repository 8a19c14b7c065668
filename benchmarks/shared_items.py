"""Cells paid, and their speed, on real tables of models by problems. docs/shared-items.md says where they are from."""

import sys
from collections.abc import Iterator
from typing import Any

from bandit_envs.evaluation import evaluate
from timing import DATA, Figure, cart_pole, pulls_of, relative_rate

_FOLDER = DATA / "llm"
_LONG = {"arm_column": "model", "item_column": "example_id", "reward_column": "pass1", "paired": True}
_WIDE = {"wide": True, "paired": True}
LIVE_CODE_BENCH = {"data": _FOLDER / "lcb_codegen.jsonl", **_LONG}
_EPISODES = 1000
_CASES: tuple[tuple[str, str, dict[str, Any], int], ...] = (
    ("LiveCodeBench", "BestArm-v0", LIVE_CODE_BENCH, 2000),
    ("HumanEval+", "BestArm-v0", {"data": _FOLDER / "humaneval+.jsonl", **_LONG}, 2950),
    ("MBPP+", "BestArm-v0", {"data": _FOLDER / "mbpp_plus_wide.csv", **_WIDE}, 5300),
    ("CRUXEval-output", "BestArm-v0", {"data": _FOLDER / "cruxeval_output_wide.csv", **_WIDE}, 2850),
    ("LiveCodeBench, top 5", "TopK-v0", LIVE_CODE_BENCH | {"k": 5}, 7400),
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
    for name, env_id, arguments, target in _CASES:
        row = evaluate(env_id, "auto", episodes=_EPISODES, **arguments).summary.iloc[0]
        margin = row["mean_samples_high"] - row["mean_samples"]
        note = f" ± {margin:.0f} (wrong: {row['error_rate']:.1%}; undecided: {row['undecided_rate']:.1%})"
        yield Figure(f"{name}: cells", row["mean_samples"], target, True, note)


def speed() -> Iterator[Figure]:
    if not has_data():
        return
    for agent in ("paired-race", "lockstep-race"):
        rate = relative_rate(pulls_of("BestArm-v0", agent, 100, **LIVE_CODE_BENCH), cart_pole())
        yield Figure(f"{agent}, LiveCodeBench: time of a cell / of a CartPole-v1 step", 1 / rate, 10, True)


def has_data() -> bool:
    if not _FOLDER.is_dir():
        print(f"skipped: the tables of scores are not in {_FOLDER}", file=sys.stderr)
    return _FOLDER.is_dir()
