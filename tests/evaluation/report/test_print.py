"""Tables and figures for a paper."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from bandit_envs import Pull
from bandit_envs.evaluation import evaluate, load_results, lower_bound
from bandit_envs.evaluation.report.outputs import report_files
from bandit_envs.evaluation.report.tables import plus_minus
from support import Sweep

pytestmark = pytest.mark.slow

ODD = r"50%_& $\x$ [a]"


class Told(Sweep):
    guarantee = "heuristic, but told the gap: so it is quick"


class Proved(Sweep):
    guarantee = "proved: or so it says"


class Endless(Proved):
    def act(self, stats):
        return Pull([0, 1], 300)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("print")
    agents = {"hasty": Sweep(1), "told": Told(50), ODD: "uniform,pulls=90", "exp-gap": "exp-gap", "random": "random"}
    sweep = {"delta": [0.1, 0.01]}
    evaluate("BestArm-v0", agents, means=[0.4, 0], sweep=sweep, budget=10**9, checkpoints=[2, 20], jobs=1, out=folder)
    return folder


def test_the_table_has_the_summarys_numbers_by_problem_and_agent(folder):
    results = load_results(folder)
    table = results.table()
    assert (table.index.tolist(), table.columns.tolist()[:3]) == (["delta=0.1", "delta=0.01"], ["hasty", "told", ODD])
    for measure in ("mean_samples", "error_rate_high"):
        np.testing.assert_equal(results.table(measure).to_numpy().ravel(), results.summary[measure].to_numpy())
    pd.testing.assert_frame_equal(table, results.table("mean_samples"))
    for mistake, message in (
        (("mean_sample",), "did you mean 'mean_samples'"),
        ((None, "tex"), "choose from: markdown"),
    ):
        with pytest.raises(ValueError, match=message):
            results.table(*mistake)


def test_only_an_agent_that_keeps_delta_is_best_and_the_others_stand_apart_with_their_errors(folder):
    header, _, _, row, footer = (line.split(" | ") for line in (folder / "table.md").read_text().splitlines()[:5])
    assert header[1:3] == ["Exponential-gap elimination", "hasty (no guarantee)"]
    assert header[-1] == "told (told more than the problem says) |"
    assert re.fullmatch(r"\*\*[\d,]+( ± [\d,]+)? \(0% wrong\)\*\*", row[1])
    errors = load_results(folder).table("error_rate").loc["delta=0.01"]
    assert row[2:4] == [f"2† ({100 * errors['hasty']:g}% wrong)", f"180 ({100 * errors[ODD]:g}% wrong)"]
    assert footer[1:3] == ["published", "heuristic"]


def test_a_legend_gives_errors_and_puts_agents_without_a_guarantee_last(folder):
    results = load_results(folder)
    (legend,) = results.figure("stopping-times", "delta=0.1").legends
    texts = [text.get_text().strip() for text in legend.get_texts()]
    error = results.table("error_rate").loc["delta=0.1", "hasty"]
    assert texts[0] == "Exponential-gap elimination: 0% wrong"
    assert texts[texts.index("No guarantee:") + 1] == f"hasty: {100 * error:g}% wrong"
    assert texts[-2] == "Told more than the problem says:"


def test_a_sweep_of_delta_is_drawn_against_its_logarithm_and_as_a_ratio_to_the_bound(folder):
    results = load_results(folder)
    (axes,) = results.figure("sweep-delta-ratio").axes
    hasty = next(line for line in axes.lines if "hasty" in line.get_label())
    bounds = [lower_bound("BestArm-v0", means=[0.4, 0], delta=delta) for delta in (0.1, 0.01)]
    np.testing.assert_allclose(hasty.get_xydata(), np.column_stack([np.log([10, 100]), 2 / np.array(bounds)]))
    assert (axes.get_xlabel(), axes.get_xscale()) == ("log(1/δ)", "linear")


def test_an_undecided_mean_is_marked_and_cannot_be_best_but_a_fixed_budget_marks_nobody():
    options = {"means": [9, 0], "budget": 500, "episodes": 2, "jobs": 1}
    with pytest.warns(match="never answered"):
        results = evaluate("BestArm-v0", [Endless, Proved(250)], **options)
    for measure in ("mean_samples", "mean_samples_high", "median_samples"):
        assert re.search(r"\| ≥ 500[^|*]*\| \*\*500", results.table(measure, "markdown"))
    fixed = evaluate("TopK-v0", [Endless, "random"], k=1, **options | {"means": [1, 0], "episodes": 30})
    for measure in ("precision", "precision_low"):
        assert re.search(r"\| \*\*[\d.]+\*\* \| 0[^†*]*\|\n", fixed.table(measure, "markdown"))


@pytest.mark.parametrize(
    ("value", "low", "high", "text"),
    [
        (1418.2, 1404.1, 1432.3, "1,418 ± 14"),
        (0.0123, 0.0111, 0.0135, "0.0123 ± 0.0012"),
        (0.01, 0, 0.04, "0.01 [0, 0.04]"),
    ],
)
def test_a_symmetric_interval_is_printed_short(value, low, high, text):
    assert str(plus_minus({"x": value, "x_low": low, "x_high": high}, "x")) == text


def test_every_latex_file_has_the_same_form(folder):
    for name in ("table.tex", "leaderboard.tex"):
        lines = (folder / name).read_text().splitlines()
        assert (lines[1], lines[3], lines[-2]) == ("% It needs the package booktabs.", r"\toprule", r"\bottomrule")


def test_the_latex_table_has_booktabs_rules_and_names_stay_text(folder):
    latex = (folder / "table.tex").read_text()
    assert latex == load_results(folder).table(format="latex")
    assert re.findall(r"\\(\w+rule)", latex) == ["toprule", "cmidrule", "cmidrule", "midrule", "midrule", "bottomrule"]
    assert r"\multicolumn{2}{c}{} & \multicolumn{3}{c}{no guarantee} & \multicolumn{1}{c}{told" in latex
    assert r"\cmidrule(l){3-5} \cmidrule(l){6-6}" in latex
    assert r"50\%\_\& \$\textbackslash{}x\$ {[}a{]}" in latex


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="there is no pdflatex on the PATH")
def test_latex_sets_it(folder):
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    (folder / "paper.tex").write_text(document)
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    assert subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


def test_each_figure_of_the_page_is_a_pdf_of_a_columns_width_with_embedded_fonts_and_its_numbers(folder):
    page = (folder / "report.html").read_text()
    stems = re.findall(r"<small>\((.*?)\)</small></figcaption>", page)
    assert len(set(stems)) == page.count("<img") == 2 * 6 + 3
    for stem in stems:
        pdf = (folder / "figures" / f"{stem}.pdf").read_bytes()
        assert re.search(rb"/MediaBox \[ 0 0 234 ", pdf)
        assert (b"/FontFile2" in pdf, b"/Type3" in pdf) == (True, False)
        assert "agent" in pd.read_csv(folder / "figures" / f"{stem}.csv")


@pytest.mark.parametrize(
    ("name", "problem", "stem", "columns"),
    [
        ("error-curve", "delta=0.01", "2-delta-0-01-error-curve", ["pulls", "misidentification_rate"]),
        ("stopping-times", "delta=0.1", "1-delta-0-1-stopping-times", ["samples", "share"]),
        ("allocation", "delta=0.1", "1-delta-0-1-allocation", ["rank", "mean_pulls"]),
        ("sweep-delta", None, "3-bestarm-v0-sweep-delta", ["log_inverse_delta", "mean_samples"]),
    ],
)
def test_a_figure_draws_the_numbers_of_its_file_in_styles_that_differ_without_colour(
    folder, name, problem, stem, columns
):
    (axes,) = load_results(folder).figure(name, problem).axes
    named = {line.get_label().strip().partition(":")[0]: line for line in axes.lines}
    lines = {agent: named[name] for agent, name in load_results(folder).names.items()}
    numbers = pd.read_csv(folder / "figures" / f"{stem}.csv").groupby("agent")
    for agent, own in numbers:
        np.testing.assert_allclose(sorted(lines[agent].get_xydata().tolist()), sorted(own[columns].to_numpy().tolist()))
    assert len({lines[agent].get_marker() for agent, _ in numbers}) == 5


def test_a_restyled_figure_is_saved_with_embedded_fonts(folder, tmp_path):
    figure = load_results(folder).figure("leaderboard")
    figure.axes[0].set_xlabel("mine")
    figure.savefig(tmp_path / "mine.pdf")
    assert b"/FontFile2" in (tmp_path / "mine.pdf").read_bytes()


@pytest.mark.parametrize(
    ("name", "problem", "message"),
    [
        ("allocation", None, r"say which problem's figure, as in figure\('allocation', 'delta=0.1'\)"),
        ("allocation", "delta=0.2", "choose from: delta=0.1, delta=0.01"),
        ("curve", "delta=0.1", "choose from: error-curve, regret-curve"),
    ],
)
def test_a_figure_that_is_not_there_is_refused_with_those_that_are(folder, name, problem, message):
    with pytest.raises(ValueError, match=message):
        load_results(folder).figure(name, problem)


def test_every_file_of_a_report_is_known_by_its_name(folder):
    written = {path for path in folder.rglob("[!.]*.*") if not path.name.startswith("results.")}
    assert set(report_files(folder)) == written


def test_printed_results_name_the_agents_that_are_set_apart():
    results = evaluate("BestArm-v0", {"mine": Sweep(1), "sound": Proved()}, means=[1, 0], episodes=2, jobs=1)
    assert repr(results).endswith("\nCaveats: mine (no guarantee).")
