"""The first two figures of the adaptive Hoeffding (AH) paper, which are about the inequality itself."""

import numpy as np
import pandas as pd

from bandit_envs.agents import boundaries
from bandit_envs.arrays import Floats
from bandit_envs.evaluation.report.charts import REFERENCE, Chart, chart
from bandit_envs.evaluation.reproduce.claims import Claim, span
from bandit_envs.evaluation.reproduce.context import ExperimentContext, Section
from bandit_envs.evaluation.text import number

_RIVALS = {"union bound": boundaries.union, "LIL": boundaries.lil, "LIL2": boundaries.lil2}
NAMES = ("AH", "Hoeffding", "AH × 0.65", *_RIVALS)
_DELTA = 0.05
_DRAWN = 40  # The figure shows this many walks.
_NEGLIGIBLE = 1e-22


def walks(context: ExperimentContext) -> Section:
    """Random walks against the Hoeffding and AH curves."""
    length = context.size(10**5, quick=10**4)
    count = context.size(1000, quick=100)
    n = np.arange(1, length + 1)
    shown = np.unique(np.geomspace(1, length, 300).round().astype(int)) - 1
    curves = {"Hoeffding": boundaries.hoeffding(n), "AH": boundaries.ah(n), "AH × 0.65": 0.65 * boundaries.ah(n)}
    exact = {name: crossing_chances(curve) for name, curve in curves.items()}
    rng = np.random.default_rng(context.seed)
    crossed = dict.fromkeys(curves, 0)
    drawn = []
    for _ in range(count):
        walk = rng.integers(2, size=length).cumsum() - n / 2
        for name, curve in curves.items():
            if (walk >= curve).any():
                crossed[name] += 1
        drawn.append(walk[shown])
    charts: list[Chart] = []
    caption = f"{_DRAWN} fair walks, scaled by √n, and the boundaries at delta = {_DELTA}."
    with chart(charts, caption, xlabel="steps, n", ylabel="sum / √n", xscale="log") as axes:
        axes.plot(n[shown], (np.array(drawn[:_DRAWN]) / np.sqrt(n[shown])).T, color="#bbbbbb", linewidth=0.5)
        for name in ("Hoeffding", "AH"):
            axes.plot(n[shown], (curves[name] / np.sqrt(n))[shown], **context.palette.line(name))
    caption = "The exact chance of having crossed."
    with chart(charts, caption, xlabel="steps, n", ylabel="probability", xscale="log", yscale="log") as axes:
        for name, chances in exact.items():
            axes.plot(n[shown], np.where(chances > 0, chances, np.nan)[shown], **context.palette.line(name))
        axes.axhline(_DELTA, **REFERENCE, label="delta")
    claims = _claims_on_walks(exact, crossed, count)
    table = pd.DataFrame({"n": n[shown], **{f"crossed {name}": chances[shown] for name, chances in exact.items()}})
    text = (
        "Hoeffding's bound holds for one sample size. A walk that is watched at every step crosses it sooner or later, "
        "and stays below the adaptive Hoeffding (AH) curve. The paper does not name its steps; these are ±1/2."
    )
    return Section("Random walks", text, {"": table}, charts, claims)


def _claims_on_walks(exact: dict[str, Floats], crossed: dict[str, int], count: int) -> list[Claim]:
    """Judge the claims from the exact chances by step, and how many of `count` simulated walks crossed it."""
    length = len(exact["AH"])
    fixed, adaptive, lowered = (float(chances[-1]) for chances in exact.values())
    return [
        Claim(
            "Hoeffding's curve is crossed far more often than delta, by about 25% of walks",
            f"exactly {fixed:.1%} by step {length:,}; {crossed['Hoeffding']} of {count:,} simulated walks",
            [fixed > 2 * _DELTA, abs(fixed - 0.25) < 0.03],
        ),
        Claim(
            "None of 1,000 walks crosses the AH curve",
            f"exactly {adaptive:.4%} do; {crossed['AH']} of {count:,} simulated walks",
            [(1 - adaptive) ** 1000 > 0.5],
        ),
        Claim(
            "The AH bound is very tight in practice",
            f"its risk is {number(_DELTA / adaptive)} times below delta; 0.65 of the boundary has {lowered:.3f}",
            [adaptive > _DELTA / 10],
        ),
    ]


def compared(context: ExperimentContext) -> Section:
    """The AH boundary against three others that hold at all times."""
    n = np.unique(np.geomspace(10, 10**6, 100).round())
    frames = []
    charts: list[Chart] = []
    for delta in (0.1, 0.01):
        values = {name: boundary(n, delta) for name, boundary in {"AH": boundaries.ah, **_RIVALS}.items()}
        frames.append(pd.DataFrame({"delta": delta, "n": n, **values}))
        caption = f"The four boundaries at delta = {delta}. Lower is tighter."
        with chart(charts, caption, xlabel="samples, n", ylabel="boundary / √n", xscale="log") as axes:
            for name, boundary in values.items():
                axes.plot(n, boundary / np.sqrt(n), **context.palette.line(name))
    table = pd.concat(frames, ignore_index=True)
    ratios = {name: table[name] / table["AH"] for name in _RIVALS}
    claim = Claim(
        "AH is about 1.5 times tighter than the other bounds at all n",
        "; ".join(f"{name} is {span(ratio)} times AH" for name, ratio in ratios.items()),
        [bool(ratio.min() >= 1.35) for ratio in ratios.values()],
    )
    text = (
        "All four are for the same noise and the same one-sided risk. LIL2 is the simplified form that the paper plots."
    )
    return Section("Four boundaries", text, {"": table}, charts, [claim])


def crossing_chances(boundary: Floats) -> Floats:
    """Return the exact chance that a fair walk S with steps of ±1/2 has reached a boundary f by each step.

    Entry n - 1 of `boundary` is f(n). That entry of the result is the chance that S_m >= f(m) for some m up to n.
    """
    steps = np.arange(1, len(boundary) + 1)
    heads_to_cross = np.ceil(np.minimum(boundary + steps / 2, len(boundary) + 1)).astype(int)
    crossed = np.zeros(len(boundary))
    mass = np.ones(1)  # This is the mass of the walks that have not crossed, by their heads above `fewest_heads`.
    fewest_heads = 0
    for step, heads in enumerate(heads_to_cross.tolist()):
        mass = np.convolve(mass, (0.5, 0.5))
        crossed[step] = mass[heads - fewest_heads :].sum()
        mass = mass[: heads - fewest_heads]
        if mass[0] < _NEGLIGIBLE:
            mass = mass[1:]
            fewest_heads += 1
    return crossed.cumsum()
