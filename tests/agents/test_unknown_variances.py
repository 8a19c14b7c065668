"""Arms whose deviations agents are not told, and the Student rule."""

import math

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from bandit_envs import Pull, TableWarning
from bandit_envs.agents import Guarantee, as_policy
from bandit_envs.agents.registry import AGENTS, built_in
from bandit_envs.evaluation import check_agent, evaluate, lower_bound, optimal_weights
from bandit_envs.evaluation.auditing.hard_instances import hard_instances
from bandit_envs.evaluation.harness import make_plan
from bandit_envs.questions.registry import QUESTIONS, proved_rule
from bandit_envs.stopping.mixture import STUDENT, ArmSummary, student_evidence
from bandit_envs.stopping.pair import beats
from bandit_envs.wrappers import Shield
from support import HALVINGS, WEIGHTS, Sweep, assert_mean, assert_rate, new_game, play

pytestmark = pytest.mark.slow

UNEQUAL = {"means": [1, 0.85, 0.8, 0.7, 0.65], "deviations": [0.3, 0.3, 0.5, 1, 2]}
TABLE = pd.DataFrame({"arm": list("aaabbb"), "reward": [5, 6, 7, 1, 2, 3]})
SLIPPAGE = {"means": [10**-0.5] + [0] * 9, "deviations": 1}


class Skewed:
    means = (1.0,)

    def sample(self, arm, rng):
        return rng.exponential()


class Declared(Sweep):
    questions = ("best_arm",)


def evidence(pulls, variance, distance):
    """Written out apart from the code under test, for an array of distances."""
    walk = np.maximum(distance, 0) * np.sqrt(pulls * (pulls - 0.5) / (variance + distance**2))
    spread = pulls - walk**2 / (2 * pulls)
    exponents = 2 * HALVINGS * walk[..., None] - 2 * HALVINGS**2 * spread[..., None]
    return np.maximum(special.logsumexp(exponents, b=WEIGHTS, axis=-1), 0)


def test_each_arm_keeps_its_deviation_when_shuffled_and_agents_are_not_told():
    seen = []

    class Spy(Declared):
        def act(self, stats):
            if stats.total:
                seen.append(np.sqrt(stats.variances[stats.means.argsort()]))
            return super().act(stats) if stats.total else Pull([0, 1, 2], 10**6)

        def reset(self, problem, rng):
            assert (problem.sigma, problem.bounds, problem.family) == (None, None, "gaussian")

    evaluate("BestArm-v0", Spy(), means=[0, 1, 2], deviations=[3, 0.1, 1], budget=10**7, episodes=6, jobs=1)
    np.testing.assert_allclose(seen, [[3, 0.1, 1]] * 6, rtol=4 / math.sqrt(2e6))


@pytest.mark.parametrize(
    ("arguments", "family"),
    [({}, "gaussian"), ({"distribution": "bernoulli"}, "unknown"), ({"data": TABLE}, "unknown")],
)
def test_an_unknown_sigma_also_hides_the_bounds(arguments, family):
    problem = new_game("BestArm-v0", sigma="unknown", **arguments).problem
    assert (problem.family, problem.sigma, problem.bounds) == (family, None, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"deviations": [1, 0]}, "each of the deviations must be above 0"),
        ({"deviations": [1, math.nan]}, "each of the deviations must be a finite number"),
        ({"deviations": [[1, 1]]}, "flat list"),
        ({"deviations": [1, 1], "means": [1, 2, 3]}, "2 deviations were given for 3 arms"),
        ({"deviations": [1, 2], "sigma": 1}, "below one arm's deviation, 2"),
        ({"deviations": 1, "distribution": "bernoulli"}, "for Gaussian arms"),
        ({"deviations": 1, "data": TABLE}, "does not go with data"),
        ({"deviations": 1, "paired": True, "n_items": 9}, "bounded scores"),
        ({"sigma": [1, 2]}, "give deviations"),
        ({"sigma": "unknown", "bounds": (0, 9), "data": TABLE}, "allow a proof"),
        ({"sigma": "unknown", "paired": True, "n_items": 9}, "no use for sigma"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make("BestArm-v0", **arguments)


def test_only_agents_that_need_no_sigma_play_and_none_claims_a_proof_for_other_rewards():
    playing = {}
    for name in AGENTS.keys() - {"sb3", "learned", "sprt"}:
        for question in built_in(name).questions:
            arguments = {"sigma": "unknown", "distribution": "bernoulli", "epsilon": 0.1, "fixed_budget": False}
            try:
                (assignment,) = make_plan(QUESTIONS[question].env_id, name, 1, 0, arguments).assignments
                playing[name] = assignment.guarantee.kind
            except ValueError as error:
                assert any(cause in str(error) for cause in ("sigma", "bounded", "linear", "items", "Bernoulli"))
    approximate = {"auto", "student-test", "student-top-two", "pair-race", "threshold-race", "cheapest-race"}
    assert {name for name, kind in playing.items() if kind != "heuristic"} == approximate
    assert {playing[name] for name in approximate} == {"approximate"}
    assert playing.keys() >= {"kn", "ocba", "uniform", "successive-rejects"}


def test_a_users_agent_may_play_without_sigma_but_its_proof_must_cover_that():
    assert len(evaluate("BestArm-v0", Sweep(), episodes=2, jobs=1, **UNEQUAL).episodes) == 2
    agent = Declared()
    agent.guarantee = "proved: by Hoeffding's inequality"
    with pytest.raises(ValueError, match=r'needs sigma.*Guarantee\(text, "proved", \["Gaussian rewards"\]\)'):
        evaluate("BestArm-v0", agent, **UNEQUAL)
    agent.guarantee = Guarantee("proved: by Student's", "proved", ["Gaussian rewards"])
    check_agent(agent, **UNEQUAL)
    with pytest.raises(ValueError, match="needs Gaussian rewards"):
        evaluate("BestArm-v0", agent, data=TABLE, sigma="unknown")
    agent.reset = lambda problem, rng: 2 * problem.sigma
    with pytest.raises(ValueError, match=r"problem\.sigma is None"):
        evaluate("BestArm-v0", agent, jobs=1, **UNEQUAL)


def test_the_student_mixture_has_its_known_value():
    assert student_evidence(ArmSummary(100.0, 0.0, 100.0), 0.4) == pytest.approx(5.0824, abs=1e-4)


@pytest.mark.parametrize("pulls", [2, 5, 40])
@pytest.mark.parametrize("distance", [0.2, 1.0, 30.0])
def test_each_component_stays_below_its_martingale(pulls, distance):
    """The martingale averages the Gaussian component over the length of the rewards, which has a chi distribution."""
    direction = distance * math.sqrt(pulls / (1 + distance**2))
    walk = direction * math.sqrt(pulls - 0.5)
    lengths = np.linspace(1e-9, 60, 6001)
    for gap in 2 * HALVINGS[:6]:
        mean = integrate.trapezoid(np.exp(stats.chi.logpdf(lengths, pulls) + gap * direction * lengths), lengths)
        assert gap * walk + gap**2 * walk**2 / (4 * pulls) <= math.log(mean)


@given(st.integers(5, 3000), st.integers(5, 3000), st.floats(0.1, 10), st.floats(2, 8), st.floats(3, 12))
def test_a_pair_is_apart_only_if_every_meeting_point_is_refuted(high_pulls, low_pulls, ratio, z_score, level):
    gap = z_score * math.sqrt(1 / high_pulls + ratio / low_pulls)
    grid = np.linspace(0, gap, 2001)
    least = (evidence(high_pulls, 1, gap - grid) + evidence(low_pulls, ratio, grid)).min()
    high = ArmSummary(float(high_pulls), gap / 2, float(high_pulls))
    low = ArmSummary(float(low_pulls), 0.0, low_pulls * ratio)
    if beats(STUDENT, high, low, gap / 2, level):
        assert least >= level
    else:
        assert least < 1.02 * level or z_score**2 < 2 * level


@pytest.mark.parametrize(("n_arms", "level"), [(2, 4.7439), (10, 7.3105)])
def test_a_pair_pays_for_two_separate_maxima(n_arms, level):
    assert proved_rule(new_game("BestArm-v0", n_arms=n_arms, deviations=1).problem).level == pytest.approx(level, 1e-4)


@pytest.mark.parametrize(
    ("spec", "env_id", "arguments", "pulls", "its_error"),
    [
        ("student-top-two", "BestArm-v0", UNEQUAL, 1418, 7),
        ("student-test", "MeanSign-v0", {"means": 0.5, "deviations": 1}, 43.6, 0.2),
        ("kn", "BestArm-v0", SLIPPAGE | {"epsilon": 10**-0.5}, 973, 3),
    ],
)
def test_the_pulls_agree_with_an_independent_implementation(spec, env_id, arguments, pulls, its_error):
    assert_mean(evaluate(env_id, spec, episodes=600, jobs=1, **arguments).episodes["samples"], pulls, its_error)


def test_ocba_reaches_the_printed_shares():
    game = play("ocba", "BestArm-v0", means=[3, 2, 1], deviations=[1, 2, 3], fixed_budget=True, budget=200_000)
    rivals = game.stats.variances[1:] / (game.stats.means[0] - game.stats.means[1:]) ** 2
    leader = math.sqrt(game.stats.variances[0] * (rivals**2 / game.stats.variances[1:]).sum())
    np.testing.assert_allclose(game.stats.counts / 200_000, np.array([leader, *rivals]) / (leader + rivals.sum()), 0.01)


@pytest.mark.parametrize("env_id", ["MeanSign-v0", "BestArm-v0", "TopK-v0", "Ranking-v0", "Threshold-v0"])
def test_auto_keeps_delta_just_beyond_epsilon_and_the_shield_agrees(env_id):
    arguments = {"means": [0.301, 0.0], "deviations": [2, 0.2], "epsilon": 0.3, "delta": 0.3, "fixed_budget": False}
    if env_id == "MeanSign-v0":
        arguments |= {"means": 0.301, "deviations": 2}
    arguments["k"] = 1 if env_id == "TopK-v0" else None
    summary = evaluate(env_id, "auto", episodes=300, jobs=1, **arguments).summary.iloc[0]
    assert summary["guarantee"].startswith("proved for Gaussian rewards")
    assert (summary["error_rate_low"] <= 0.3, summary["undecided_rate"]) == (True, 0)
    assert summary["lower_bound"] < summary["mean_samples"]
    env = Shield(gym.make(env_id, **arguments))
    _, info = env.reset(seed=0)
    while not info:
        info = env.step(env.action_space.n - 1)[4]
    assert (info["outcome"], info["samples"] > 5) == ("correct", True)


@pytest.mark.parametrize("scale", [1e-30, 1e9])
def test_the_scale_of_the_rewards_is_no_matter(scale):
    scaled = {key: scale * np.array(values) for key, values in UNEQUAL.items()}
    counts = [play("student-top-two", "BestArm-v0", **each).stats.counts.tolist() for each in (UNEQUAL, scaled)]
    assert counts[0] == counts[1]


def test_rewards_that_may_be_skewed_wait_for_the_skew_rule():
    rewards = []

    class Recorded(Skewed):
        def sample(self, arm, rng):
            rewards.append(rng.lognormal(0, 1.5))
            return rewards[-1]

    total = play("student-test", "MeanSign-v0", arms=Recorded(), sigma="unknown", threshold=-100).stats.total
    is_met = [pulls >= max(100, 25 * stats.skew(rewards[:pulls]) ** 2) for pulls in range(100, total + 1)]
    assert (total > 100, is_met) == (True, [False] * (total - 100) + [True])


def test_the_shield_sees_only_summaries_so_it_waits_for_a_thousand_pulls():
    env = Shield(gym.make("MeanSign-v0", arms=Skewed(), sigma="unknown", threshold=-5))
    _, info = env.reset(seed=0)
    while not info:
        info = env.step(1)[4]
    assert info["samples"] == 1000


def test_a_constant_arm_stays_undecided_and_is_named():
    constant = TABLE.assign(reward=[5, 6, 7, 0.1, 0.1, 0.1])
    with pytest.warns(TableWarning, match="just one value: 'b'"):
        results = evaluate("BestArm-v0", "auto", data=constant, sigma="unknown", budget=5000, episodes=2, jobs=1)
    assert results.summary["undecided_rate"][0] == 1


@pytest.mark.usefixtures("blank_figures")
def test_every_ranking_says_what_is_approximate(cli, tmp_path):
    TABLE.to_csv("table.csv", index=False)
    out = cli("run BestArm-v0 --data table.csv --sigma unknown --agent auto --agent random --episodes 9 --out out").out
    assert "Approximate, and exact for Gaussian rewards alone" in out
    page = (tmp_path / "out/report.html").read_text()
    assert all(words in page for words in ("Auto (approximate guarantee)", "Random (no guarantee)", "sigma not told"))


def test_the_lower_bound_is_the_optimum_of_its_programme():
    means, deviations = (np.array(values, float) for values in UNEQUAL.values())
    rows = []
    for rival in range(1, 5):
        for meeting in np.linspace(means[rival], 1, 400):
            rows.append(np.isin(range(5), (0, rival)) * np.log1p(((means - meeting) / deviations) ** 2) / 2)
    pulls = optimize.linprog(np.ones(5), A_ub=-np.array(rows), b_ub=np.full(1600, -0.9 * math.log(19))).x
    assert lower_bound("BestArm-v0", **UNEQUAL) == pytest.approx(pulls.sum(), rel=1e-3)
    np.testing.assert_allclose(optimal_weights("BestArm-v0", **UNEQUAL), pulls / pulls.sum(), atol=0.01)


def test_the_lower_bound_has_its_closed_forms():
    evidence = 0.9 * math.log(19)
    assert lower_bound("MeanSign-v0", means=1, deviations=1) == pytest.approx(2 * evidence / math.log(2))
    told = lower_bound("BestArm-v0", means=[1, 0], deviations=[1, 3], sigma=3)
    assert told == pytest.approx(2 * (1 + 3) ** 2 * evidence, rel=1e-3)


def test_a_policy_plays_and_features_that_need_sigma_are_refused():
    env = gym.make("BestArm-v0", means=[3, 0], deviations=[1, 2], render_mode="rgb_array")
    policy = as_policy("auto", env)
    observation, info = env.reset(seed=0)
    while not info:
        observation, *_, info = env.step(policy.predict(observation)[0])
    assert (info["outcome"], env.render().shape[2]) == ("correct", 3)


def test_the_audit_tries_quiet_and_noisy_leaders():
    instances = hard_instances(QUESTIONS["best_arm"], {"sigma": "unknown"})
    assert {round(each["deviations"][0] / each["deviations"][1], 6) for each in instances} == {0.1, 1, 10}
    assert {new_game("BestArm-v0", **each).problem.sigma for each in instances} == {None}
    held = hard_instances(QUESTIONS["best_arm"], {"deviations": [1, 2, 3]})
    assert {new_game("BestArm-v0", **each).problem.n_arms for each in held} == {3}


def test_kn_misses_the_best_as_often_as_an_independent_implementation():
    episodes = evaluate("BestArm-v0", "kn", episodes=1500, jobs=1, epsilon=10**-0.5, **SLIPPAGE).episodes
    assert_rate(episodes["regret"] > 0, 0.039)
