"""Lower bounds, against reference values, closed forms and a general optimiser."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special

from bandit_envs.evaluation import evaluate, load_results, lower_bound, optimal_weights
from bandit_envs.evaluation.report.charts import Palette
from bandit_envs.evaluation.report.figures import problem_charts

EVIDENCE = 0.9 * math.log(19)
GAUSSIAN = {"means": [1, 0.8, 0.6, 0.4, 0.2], "distribution": "gaussian"}
BERNOULLI = {"means": [0.9, 0.8, 0.7, 0.6, 0.5], "distribution": "bernoulli"}


def divergence(mean, other):
    return special.rel_entr(mean, other) + special.rel_entr(1 - mean, 1 - other)


@pytest.mark.parametrize(
    ("env_id", "arguments", "gaussian", "bernoulli"),
    [
        ("TopK-v0", {"k": 2}, 155.3, 463.0),
        ("Ranking-v0", {}, 327.9, 1031.2),
        ("Ranking-v0", {"epsilon": 0.05}, 209.8, 464.1),
        ("BestArm-v0", {"epsilon": 0.05}, 97.83, 141.1),
        ("BestArm-v0", {"epsilon": 0.25}, 26.27, 10.75),
    ],
)
def test_five_arms_have_their_reference_values(env_id, arguments, gaussian, bernoulli):
    assert lower_bound(env_id, **GAUSSIAN, **arguments) == pytest.approx(gaussian, rel=1e-3)
    assert lower_bound(env_id, **BERNOULLI, **arguments) == pytest.approx(bernoulli, rel=1e-3)


@pytest.mark.parametrize(
    ("env_id", "arguments", "pulls"),
    [
        ("MeanSign-v0", {"means": 0.53, "epsilon": 0.01}, EVIDENCE / divergence(0.53, 0.49)),
        ("MeanSign-v0", {"means": 0.5, "epsilon": 0.01}, divergence(0.5, 0.05) / divergence(0.5, 0.49)),
        ("Threshold-v0", {"means": [0.9] * 10 + [0.7] * 990, "threshold": 0.8, "epsilon": 0.02}, 62_273),
        ("Threshold-v0", {"means": (np.arange(100) + 0.5) / 100, "epsilon": 0.02}, 9882.4),
        ("BestArm-v0", {"means": [0] * 100, "epsilon": 0.1}, 98 * math.log(19) / 0.02),
        ("TopK-v0", {"means": "two-level", "n_arms": 1000, "k": 10, "epsilon": 0.01}, 33_100),
        ("TopK-v0", {"means": [1, 1, 0, 0], "k": 2, "epsilon": 0.1, "distribution": "gaussian"}, 4 * EVIDENCE / 1.44),
    ],
)
def test_closed_forms(env_id, arguments, pulls):
    assert lower_bound(env_id, **arguments) == pytest.approx(pulls, rel=1e-4)


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("Threshold-v0", {"means": [0.2, 0.99], "threshold": 0.99, "epsilon": 0.02}),
        ("Threshold-v0", {"means": [0.2, 1.0], "threshold": 1}),
        ("TopK-v0", {"means": [0.9, 0.9, 0.1], "k": 3}),
        ("TopK-v0", {"means": [1.0, 1.0, 1.0, 0.95], "k": 2, "epsilon": 0.05}),
        ("Ranking-v0", BERNOULLI | {"epsilon": 1}),
        ("BestArm-v0", BERNOULLI | {"epsilon": 1}),
        ("BestArm-v0", {"means": [0.3]}),
    ],
)
def test_it_is_zero_where_an_answer_needs_no_evidence_or_none_is_known_to(env_id, arguments):
    assert lower_bound(env_id, **arguments) == 0
    with pytest.raises(ValueError, match="the lower bound is 0"):
        optimal_weights(env_id, **arguments)


@pytest.mark.parametrize(
    ("env_id", "arguments"), [("BestArm-v0", {}), ("TopK-v0", {"k": 1}), ("Ranking-v0", {}), ("Threshold-v0", {})]
)
def test_a_tie_makes_it_infinite_unless_there_is_an_epsilon(env_id, arguments):
    arguments = arguments | {"means": [0.5, 0.5, 0.1], "distribution": "bernoulli"}
    assert lower_bound(env_id, **arguments) == math.inf
    assert 0 < lower_bound(env_id, **arguments, epsilon=0.1) < 1000
    with pytest.raises(ValueError, match="give an epsilon"):
        optimal_weights(env_id, **arguments)


@pytest.mark.parametrize("arguments", [GAUSSIAN, BERNOULLI, {"means": [0, 1, 0.3], "distribution": "bernoulli"}])
def test_the_programme_agrees_with_the_best_arms_own_solver(arguments):
    assert lower_bound("TopK-v0", k=1, **arguments) == pytest.approx(lower_bound("BestArm-v0", **arguments), rel=2e-4)
    weights = optimal_weights("TopK-v0", k=1, **arguments)
    np.testing.assert_allclose(weights, optimal_weights("BestArm-v0", **arguments), atol=0.01)


def test_the_weights_are_in_the_order_of_the_means():
    np.testing.assert_allclose(optimal_weights("BestArm-v0", means=[0, 1, 0]), np.array([1, 2**0.5, 1]) / (2 + 2**0.5))
    np.testing.assert_allclose(
        optimal_weights("Threshold-v0", means=[2, -1], distribution="gaussian"), [0.2, 0.8], rtol=1e-12
    )


def test_a_general_optimiser_finds_the_same_ranking_bound():
    means = np.array([0.0, 0.3, 0.5, 1.2])
    highs, lows = np.nonzero(means[:, None] > means)

    def slack(pulls):
        gaps = means[highs] - means[lows] + 0.1
        return 2 * gaps**2 / (1 / pulls[highs] + 1 / pulls[lows]) - EVIDENCE

    found = optimize.minimize(
        np.sum, np.full(4, 50.0), constraints={"type": "ineq", "fun": slack}, bounds=[(1, None)] * 4
    )
    assert lower_bound("Ranking-v0", means=means, epsilon=0.1) == pytest.approx(found.fun, rel=2e-4)


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([0, 1e-9, 0.1, 0.3, 0.31, 0.5, 0.9, 1 - 1e-9, 1]), min_size=3, max_size=6, unique=True),
    st.sampled_from([("BestArm-v0", {}), ("TopK-v0", {"k": 2, "fixed_budget": False}), ("Ranking-v0", {})]),
    st.sampled_from([0.0, 0.01, 0.2]),
    st.sampled_from(["gaussian", "bernoulli"]),
)
@pytest.mark.slow
def test_the_cheap_bound_of_drawn_means_is_no_higher_than_the_exact_one(means, question, epsilon, distribution):
    env_id, own = question
    arguments = own | {"n_arms": len(means), "epsilon": epsilon, "distribution": distribution}
    exact = lower_bound(env_id, means=means, **arguments)
    episodes = evaluate(env_id, "random", episodes=1, jobs=1, means=lambda rng, n: means, **arguments).episodes
    assert 0 <= episodes["lower_bound"][0] <= exact * (1 + 1e-3) < math.inf
    if epsilon == 0:
        assert episodes["lower_bound"][0] > exact / 25


@pytest.mark.parametrize("env_id", ["BestArm-v0", "TopK-v0", "Ranking-v0", "Threshold-v0"])
@pytest.mark.parametrize("epsilon", [0, 0.02])
@pytest.mark.slow
def test_a_run_records_it_and_a_proved_agent_stays_above_it(env_id, epsilon):
    arguments = {"means": [0.9, 0.7, 0.4, 0.2], "epsilon": epsilon, "fixed_budget": False}
    arguments |= {"k": 2} if env_id == "TopK-v0" else {}
    row = evaluate(env_id, "auto", episodes=20, jobs=1, **arguments).summary.iloc[0]
    assert row["lower_bound"] == pytest.approx(lower_bound(env_id, **arguments))
    assert 1 < row["ratio_to_bound"] < 12


@pytest.mark.parametrize("edge", [0.45, 0.55])
def test_it_is_continuous_where_either_side_becomes_right(edge):
    means = [edge, np.nextafter(edge, 0.5), edge + (0.5 - edge) * 1e-9]
    bounds = [lower_bound("MeanSign-v0", means=mean, epsilon=0.05) for mean in means]
    assert bounds == pytest.approx([bounds[0]] * 3)


def test_a_fixed_budget_records_none():
    assert "lower_bound" not in evaluate("TopK-v0", "uniform", episodes=2, jobs=1, k=2, **BERNOULLI).summary


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"means": "uniform"}, "needs fixed means"), ({"delta": 0.5}, "delta below 0.5")],
)
def test_outside_its_scope_it_says_why(arguments, message):
    with pytest.raises(ValueError, match=message):
        lower_bound("BestArm-v0", **arguments)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("TopK-v0", "A fixed budget holds nobody to delta, so there is no lower bound."),
        ("BestArm-v0 --delta 0.6", "No lower bound is shown: the lower bound needs a delta below 0.5."),
        ("BestArm-v0 --means 1,1", "The lower bound is infinite"),
        ("Ranking-v0 --means uniform", "samples on average. The lower bound is loose: it moves one arm at a time"),
        (
            "TopK-v0 --no-fixed-budget --means 0.95,0.94,0.93 --k 2 --epsilon 0.1",
            "Lower bound: 0 samples, which says nothing. The lower bound is loose: many answers",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::bandit_envs.evaluation.SetupWarning")
@pytest.mark.usefixtures("blank_figures")
def test_a_stored_run_says_where_its_bound_is_loose_or_absent(arguments, words, cli, tmp_path):
    assert words in " ".join(cli(f"run {arguments} --agent random --episodes 2 --jobs 1 --out out").out.split())
    assert words in (tmp_path / "out/report.html").read_text()


@pytest.mark.slow
def test_the_optimal_weights_are_drawn_by_true_rank(tmp_path):
    arguments = {"means": [0.2, 0.9, 0.7], "threshold": 0.6}
    evaluate("Threshold-v0", "uniform,pulls=5", episodes=2, jobs=1, out=tmp_path, **arguments)
    run = load_results(tmp_path)
    axes = problem_charts(run, "Threshold-v0", Palette([run.summary["agent"]]))[-1].figure.axes[0]
    (line,) = (each for each in axes.lines if each.get_label() == "optimal weights")
    pulls = optimal_weights("Threshold-v0", **arguments) * lower_bound("Threshold-v0", **arguments)
    assert line.get_ydata() == pytest.approx(pulls[[1, 2, 0]])
    assert "loose" not in (tmp_path / "report.html").read_text()


def test_a_report_says_when_a_few_near_ties_make_up_the_bound(cli):
    command = "run BestArm-v0 --n-arms 5 --means normal --agent auto --episodes 300 --budget 1000 --jobs 1"
    out = cli(command).out
    assert "A few near ties make up most of that" in out
    assert "and so would an epsilon" in out
    assert "near ties make up" not in cli(command.replace("normal", "linear")).out
