"""What holds for every built-in agent."""

import math
import pickle

import gymnasium as gym
import numpy as np
import pytest

from bandit_envs import Answer
from bandit_envs.agents import as_policy, make_agent
from bandit_envs.agents.registry import AGENTS, built_in
from bandit_envs.agents.runtime.compiled import Compiled
from bandit_envs.evaluation import check_agent, evaluate
from bandit_envs.evaluation.auditing import conformance
from bandit_envs.game.design import SharedItems
from bandit_envs.game.problem import with_named_items
from bandit_envs.questions.registry import QUESTIONS
from support import Sweep, assert_mean, assert_rate, new_game, play

pytestmark = pytest.mark.slow

PARAMETERS = {"sprt": ",gap=0.1"}
PROBLEMS = {
    "sign": {"means": 0.6},
    "best_arm": {"n_arms": 7},
    "top_k": {"n_arms": 12, "k": 3},
    "ranking": {"n_arms": 4},
}
SPECIAL = {
    "apt": {"budget": 2000},  # these two spend it all, a pull at a time
    "ucb-e": {"budget": 2000},
    "betting-race": {"distribution": "bernoulli"},
    "round-race": {"distribution": "bernoulli"},
    "median-elimination": {"epsilon": 0.2, "budget": 10**9},
    "exp-gap": {"budget": 10**9},
    "distribution-elimination": {"budget": 10**14},
    "pair-race": {"fixed_budget": False, "epsilon": 0.1},
    **{name: {"fixed_budget": False, "epsilon": 0.1} for name in ("swap-race", "frozen-race", "ugape", "kl-lucb")},
    "student-test": {"deviations": 0.5},
    "student-top-two": {"deviations": 0.5},
    "kn": {"epsilon": 0.2, "deviations": 0.5},
    "ocba": {"fixed_budget": True, "deviations": 0.5},
    **{name: {"fixed_budget": True} for name in ("adaptive-ucb-e", "eb-tc", "ttts")},
    **{name: {"means": "sphere,d=3"} for name in ("linear-race", "lingape", "rage", "xy-static")},
}
FIRST_PULLS = {"kn": 70, "ocba": 70}  # below which they refuse a budget
ON_ITEMS = {"paired": True, "n_items": 200}
CASES = [
    pytest.param(
        name + PARAMETERS.get(name, ""),
        QUESTIONS[question].env_id,
        PROBLEMS.get(question, {}) | SPECIAL.get(name, {}) | (ON_ITEMS if paired else {}),
        id=f"{name}-{question}{'-paired' * paired}",
    )
    for name in AGENTS
    if name not in ("sb3", "learned")  # which need a model
    for question in built_in(name).questions
    for paired in (design is SharedItems for design in built_in(name).designs)
    if not paired or QUESTIONS[question].takes("paired")
]


@pytest.mark.parametrize(("spec", "env_id", "arguments"), CASES)
def test_conforms_and_states_its_guarantee(spec, env_id, arguments, monkeypatch):
    monkeypatch.setattr(conformance, "_PATIENCE_SECONDS", math.inf)  # the budget ends it, whatever the machine's speed
    agent = make_agent(spec)
    check_agent(agent, env_id, **arguments)
    assert agent.guarantee.startswith(("proved", "published", "approximate", "heuristic"))


@pytest.mark.parametrize(("spec", "env_id", "arguments"), CASES)
def test_goes_on_after_pickling_in_mid_episode(spec, env_id, arguments):
    game = new_game(env_id, **arguments)
    agent = make_agent(spec)
    agent.reset(with_named_items(game.problem), np.random.default_rng(2))
    game.play(agent.act(game.stats))
    twin_game, twin = pickle.loads(pickle.dumps((game, agent)))
    for _ in range(100):
        if game.verdict is None:
            game.play(agent.act(game.stats))
            twin_game.play(twin.act(twin_game.stats))
    np.testing.assert_equal((twin_game.tally, twin_game.verdict), (game.tally, game.verdict))


@pytest.mark.parametrize(
    ("spec", "env_id", "arguments"), [case for case in CASES if isinstance(make_agent(case.values[0]), Compiled)]
)
def test_both_loops_give_the_same_trace(spec, env_id, arguments):
    """An episode that a budget cuts off shows its state at that pull. Gaussian sums also record the pulls' order."""
    for seed, budget in enumerate([13, 14, 20, 47, 150, 600, 4000, 4000]):
        cut_off = arguments | {"budget": budget + FIRST_PULLS.get(spec, 0)}
        fast, plain = (play(spec, env_id, seed, compiled=each, **cut_off) for each in (True, False))
        np.testing.assert_equal((fast.tally, fast.verdict), (plain.tally, plain.verdict))
        assert fast.progress.rounds == plain.progress.rounds
        assert fast.rng.random() == plain.rng.random()


@pytest.mark.parametrize(
    ("agent", "env_id"),
    [
        (agent, "BestArm-v0")
        for agent in ("ah-race", "ah-lucb", "champion-race", "top-two", "kl-lucb", "uniform,pulls=1")
    ]
    + [(agent, "TopK-v0") for agent in ("optmai", "sar", "sequential-halving", "lucb", "knowledge-gradient")],
)
def test_ties_favour_no_arm(agent, env_id):
    tied = {"noise_free": True, "means": [0.5] * 3, "epsilon": 1.5, "k": 1, "distribution": "gaussian"}
    answers = np.array([play(agent, env_id, seed, **tied).verdict.picks[0] for seed in range(600)])
    for arm in range(3):
        assert_rate(answers == arm, 1 / 3)


@pytest.mark.parametrize(
    ("env_id", "arguments", "choice"),
    [
        ("MeanSign-v0", {}, "betting-test"),
        ("MeanSign-v0", {"distribution": "gaussian"}, "mixture-test"),
        ("BestArm-v0", {}, "champion-race"),
        ("BestArm-v0", {"distribution": "bernoulli"}, "betting-race"),
        ("BestArm-v0", {"fixed_budget": True}, "eb-tc"),
        ("BestArm-v0", {"fixed_budget": True, "n_arms": 101}, "sequential-halving"),
        ("BestArm-v0", {"fixed_budget": True, "deviations": 1}, "ocba"),
        ("BestArm-v0", {"fixed_budget": True, "deviations": 1, "budget": 99}, "sequential-halving"),
        ("BestArm-v0", {"deviations": 1}, "student-top-two"),
        ("MeanSign-v0", {"deviations": 1}, "student-test"),
        ("BestArm-v0", {"means": "soare"}, "linear-race"),
        ("TopK-v0", {}, "knowledge-gradient"),
        ("Ranking-v0", {}, "pair-race"),
        ("Cheapest-v0", {}, "cheapest-race"),
        ("Cheapest-v0", {"paired": True, "n_items": 50}, "cheapest-race"),
        ("Duel-v0", {}, "duel-race"),
        ("Duel-v0", {"fixed_budget": True}, "uniform"),
    ],
)
def test_auto_says_which_agent_it_is(env_id, arguments, choice):
    summary = evaluate(env_id, ["auto", choice], episodes=3, jobs=1, **arguments).summary
    assert summary["guarantee"][0].endswith(f"(it picked {choice})")
    assert summary["risk"][0] == summary["risk"][1]


@pytest.mark.parametrize(
    "spec",
    [
        "ah-test,scale=0.99",
        "boundary-test,boundary=hoeffding",
        "top-two,threshold=heuristic",
        "optmai",
        "lil-ucb",
        "ah-race,bonus=shrinking",
        "esah-race,bonus=shrinking",
        "sprt,gap=0.1",
    ],
)
def test_a_setting_without_a_proof_is_labelled(spec):
    assert make_agent(spec).guarantee.startswith("heuristic")


def gymnasium_episode(policy, env, seed):
    observation, _ = env.reset(seed=seed)
    state = None
    terminated = False
    while not terminated:
        action, state = policy.predict(observation, state)
        observation, _, terminated, _, info = env.step(action)
    return info


@pytest.mark.parametrize(
    ("agent", "env_id", "arguments", "column"),
    [
        ("esah-test", "MeanSign-v0", {"means": 0.8}, "samples"),
        ("champion-race", "BestArm-v0", {"n_arms": 4}, "samples"),
        ("optmai", "TopK-v0", {"n_arms": 12, "k": 3, "budget": 60}, "regret"),
        ("pair-race", "Ranking-v0", {"means": [0, 1, 2]}, "samples"),
        (Sweep(3), "BestArm-v0", {}, "regret"),
    ],
)
def test_as_policy_matches_the_harness_in_distribution(agent, env_id, arguments, column):
    env = gym.make(env_id, **arguments)
    policy = as_policy(agent, env)
    reference = evaluate(env_id, [agent], episodes=2000, jobs=1, **arguments).episodes[column]
    assert_mean(
        [gymnasium_episode(policy, env, seed)[column] for seed in range(150)], reference.mean(), reference.sem()
    )


@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
def test_as_policy_runs_in_evaluate_policy():
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    from bandit_envs.agents.learned.vec_env import BanditVecEnv

    sure = {"means": [1.0, 0.0], "distribution": "bernoulli"}
    for env in (make_vec_env("BestArm-v0", 3, env_kwargs=sure), BanditVecEnv("BestArm-v0", 3, **sure)):
        rewards, lengths = evaluate_policy(as_policy("ah-race", env), env, 7, return_episode_rewards=True)
        assert (rewards, lengths) == (pytest.approx([-0.046] * 7), [47] * 7)


def test_as_policy_refuses_the_wrong_problem_and_illegal_moves():
    env = gym.make("BestArm-v0")
    agent = Sweep()
    with pytest.raises(ValueError, match="it plays TopK-v0"):
        as_policy("optmai", env)
    agent.act = lambda stats: Answer(10)
    with pytest.raises(ValueError, match="no arm 10"):
        as_policy(agent, env).predict(env.reset(seed=0)[0])


@pytest.mark.parametrize(
    ("agent", "env_id"),
    [(agent, "MeanSign-v0") for agent in ("ah-test", "esah-test", "exp-gap-test", "mixture-test")]
    + [(agent, "BestArm-v0") for agent in ("ah-race", "ah-lucb", "top-two", "track-and-stop", "kl-lucb")]
    + [(agent, "Ranking-v0") for agent in ("ah-sort", "pair-race")],
)
def test_epsilon_counts_exactly_as_much_as_the_gap(agent, env_id):
    assert noise_free_pulls(agent, env_id, 1 / 32, 1 / 8) == noise_free_pulls(agent, env_id, 5 / 32, 0)


def test_the_champion_race_gains_more_from_epsilon_since_it_fits_its_bets_to_that():
    race = ("champion-race", "BestArm-v0")
    assert noise_free_pulls(*race, 1 / 32, 1 / 8) < noise_free_pulls(*race, 5 / 32, 0)


def noise_free_pulls(agent, env_id, gap, epsilon):
    means = [gap] if env_id == "MeanSign-v0" else [gap, 0]
    return play(agent, env_id, noise_free=True, means=means, epsilon=epsilon, distribution="gaussian").stats.total
