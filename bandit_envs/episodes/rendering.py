"""A rendering shows what the agent has seen: each arm's estimate and pull count, and never the truth."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandit_envs.arrays import Floats, Ints
from bandit_envs.episodes.scenario import Scenario

MOST_ARMS = 25


def as_text(scenario: Scenario, counts: Ints, means: Floats, variances: Floats) -> str:
    arms, labels, title = _shown(scenario, counts)
    width = max(map(len, ["arm", *labels]))
    estimates = [_in_digits(means[arm], scenario.scale) if counts[arm] else "-" for arm in arms]
    room = max(10, *map(len, estimates))
    lines = [title, f"{'arm':<{width}}  {'estimate':>{room}}  {'pulls':>9}"]
    for arm, label, estimate in zip(arms, labels, estimates, strict=True):
        bar = "#" * int(np.ceil(30 * counts[arm] / max(counts.max(), 1)))
        lines.append(f"{label:<{width}}  {estimate:>{room}}  {counts[arm]:>9,}  {bar}".rstrip())
    return "\n".join(lines) + "\n"


def as_image(scenario: Scenario, counts: Ints, means: Floats, variances: Floats) -> NDArray[np.uint8]:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    arms, labels, title = _shown(scenario, counts)
    figure = Figure(figsize=(6.4, 4.8), dpi=100, layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    rows = np.arange(len(arms))
    pulled = counts[arms] > 0
    sigma = scenario.problem.sigma
    error = (sigma or np.sqrt(variances[arms][pulled])) / np.sqrt(counts[arms][pulled])
    left.errorbar(means[arms][pulled], rows[pulled], xerr=error, fmt="o", color="#0072B2")
    if scenario.question.takes("threshold"):
        left.axvline(scenario.problem.threshold, color="grey", linestyle="--")
    left.set_yticks(rows, labels, parse_math=False)
    spread = "sigma" if sigma else "its deviation"
    left.set(
        xlabel=f"estimate ± {spread} / √pulls",
        ylabel="arm",
        ylim=(len(arms) - 0.5, -0.5),
    )
    right.barh(rows, counts[arms], color="#E69F00")
    right.set(xlabel="pulls", xlim=(0, max(counts.max(), 1) * 1.05))
    figure.suptitle(title)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


MODES: dict[str, Callable[[Scenario, Ints, Floats, Floats], Any]] = {"ansi": as_text, "rgb_array": as_image}


def _in_digits(mean: float, sigma: float) -> str:
    """Return four digits, and one more for each power of ten by which the mean outgrows the noise."""
    extra = int(np.log10(max(abs(mean) / sigma, 1)))
    return f"{mean:.{min(4 + extra, 16)}g}"


def _label(name: str) -> str:
    """Return a name without line breaks and without control characters, which could drive a terminal."""
    return " ".join("".join(each if each.isprintable() else " " for each in name).split())[:30]


def _shown(scenario: Scenario, counts: Ints) -> tuple[Ints, list[str], str]:
    arms = np.sort(np.argsort(-counts, kind="stable")[:MOST_ARMS])
    labels = [_label(scenario.names[arm]) if scenario.names else str(arm) for arm in arms]
    title = f"{scenario.question.env_id}: {counts.sum():,} of {scenario.problem.budget:,} pulls"
    return arms, labels, title + (f"; the {MOST_ARMS} most pulled arms" if len(counts) > MOST_ARMS else "")
