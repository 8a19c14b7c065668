"""The calls that `gate` pays for on real tables, where each model is gated against the one before it by name."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from bandit_envs import gate
from shared_items import has_data
from timing import DATA, Figure

_MARGIN = 0.02
_REPEATS = 6


def cells() -> Iterator[Figure]:
    """At delta = 0.05, through the public function. These figures do not depend on the machine."""
    if not has_data():
        return
    rows = pd.read_json(DATA / "llm" / "lcb_codegen.jsonl", lines=True)
    live_code_bench = rows.pivot_table("pass1", "model", "example_id")
    mbpp = pd.read_csv(
        DATA / "llm" / "mbpp_plus_wide.csv", index_col=0
    ).copy()  # pandas warns of a frame in many parts.
    for name, table, target, target_with_past in (
        ("LiveCodeBench", live_code_bench, 105, 78),
        ("MBPP+", mbpp, 117, 87),
    ):
        work = f"gate on {name}: cells of {table.shape[1]}"
        yield _figure(work, table, target, has_past=False)
        yield _figure(f"{work}, with the other models as past", table, target_with_past, has_past=True)


def _figure(work: str, table: pd.DataFrame, target: int, *, has_past: bool) -> Figure:
    pairs = list(pairwise(sorted(table.index)))
    paid = np.zeros((len(pairs), _REPEATS))
    wrong = undecided = 0
    for pair, (old, new) in enumerate(pairs):
        past = {"data": table.drop(new).reset_index(), "wide": True} if has_past else None
        lead = (table.loc[new].sum() - table.loc[old].sum()) / table.shape[1]
        score = table.loc[new].to_dict().get
        for repeat in range(_REPEATS):
            seed = pair * _REPEATS + repeat
            result = gate(score, table.loc[old], bounds=(0, 1), margin=_MARGIN, past=past, seed=seed)
            paid[pair, repeat] = result.samples
            wrong += lead < -_MARGIN if result.passed else result.passed is False and lead >= 0
            undecided += result.passed is None
    half_width = 1.96 * np.sqrt(paid.var(axis=1, ddof=1).mean() / paid.size)  # The pairs are fixed.
    note = f" ± {half_width:.0f} (wrong: {wrong / paid.size:.1%}; undecided: {undecided / paid.size:.1%})"
    return Figure(work, paid.mean(), target, True, note)
