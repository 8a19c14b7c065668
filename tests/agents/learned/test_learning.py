import base64
import importlib.util
import inspect
import json
import warnings
import zipfile
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from bandit_envs.agents import as_policy, from_policy, make_agent
from bandit_envs.agents.learned.model_file import describe_model, load_model
from bandit_envs.agents.learned.wrapping import Wrapping
from bandit_envs.episodes.batch import GameBatch
from bandit_envs.episodes.scenario import make_scenario
from bandit_envs.evaluation import evaluate, exact_score, train
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.registry import question_of
from bandit_envs.wrappers import GeometricBatches, ScaledFeatures, StopAction
from bandit_envs.wrappers.expected_loss import ExpectedLoss
from support import STORED, assert_mean, new_game, play, untimed

pytestmark = pytest.mark.slow

PRICED = {"cost": 0.002, "budget": 500}
THREE_ARMS = {"means": [0.2, 0.9, 0.4], "budget": 30}
STORED_MODEL = f"sb3,path={STORED / 'model-v1.zip'}"


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_a_real_model_learns_most_of_the_way_to_the_least_risk(algorithm, cli, tmp_path):
    """An untrained model has four times the least risk. `benchmarks/run.py learned-sign` trains to the end."""
    command = f"train MeanSign-v0 --cost 0.002 --budget 500 --algorithm {algorithm} --steps 80000 --out model.zip"
    assert cli(command).status == 0
    assert exact_score("learned,path=model.zip", **PRICED).risk < 1.3 * 0.0855
    risks = pd.read_csv("model.curve.csv")["risk"]
    assert risks.iloc[-1] < risks.iloc[0] / 2
    assert "<svg" in (tmp_path / "model.curve.svg").read_text()
    assert "exists already" in cli(command).err


def test_a_shielded_model_is_proved_and_ends_however_little_it_has_learned(tmp_path):
    problem = {"means": "normal", "n_arms": 3, "epsilon": 0.4, "budget": 20_000}
    train("BestArm-v0", tmp_path / "model.zip", network="flat", shield=True, steps=8192, **problem)
    row = evaluate("BestArm-v0", f"sb3,path={tmp_path / 'model.zip'}", episodes=200, jobs=1, **problem).summary.iloc[0]
    assert (row["guarantee"].startswith("proved"), row["undecided_rate"]) == (True, 0)
    assert row["error_rate"] <= 0.05


def test_a_top_k_model_spends_its_budget_and_fits_one_size_only(tmp_path):
    train("TopK-v0", tmp_path / "top-0.3", network="flat", steps=8192, n_arms=6, k=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["top-0.3", "top-0.3.curve.csv", "top-0.3.curve.svg"]
    spec = f"sb3,path={tmp_path / 'top-0.3'}"
    assert set(evaluate("TopK-v0", spec, episodes=9, jobs=1, n_arms=6, k=2).episodes["samples"]) == {120}
    with pytest.raises(ValueError, match="trained for TopK-v0 with 6 arms and k = 2, and this is TopK-v0 with 7"):
        evaluate("TopK-v0", spec, n_arms=7, k=2)


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [("MeanSign-v0", {}), ("BestArm-v0", {"means": "normal", "n_arms": 3}), ("TopK-v0", {"n_arms": 5, "k": 2})],
)
def test_the_training_reward_is_the_true_loss_on_average(env_id, arguments):
    scenario, rows, rng = make_scenario(question_of(env_id), arguments), np.arange(8000), np.random.default_rng(0)
    games, expected = GameBatch(scenario, len(rows), shuffle=True), ExpectedLoss(scenario, len(rows))
    games.restart(rows, rng), expected.restart(rows)
    seen = StatArrays(games.tally.counts, games.tally.means, games.tally.variances)
    for arm in range(scenario.problem.n_arms):
        games.step(np.full(len(rows), arm), np.full(len(rows), 3), rng)
    expected.observe(rows, seen)
    games.picks[:] = scenario.question.leaders(scenario.problem, seen.counts, seen.means, rng.random(seen.means.shape))
    rewards = np.zeros(len(rows))
    games.finish(rows, np.ones(len(rows), bool), rewards, rng)
    assert_mean(-rewards - expected.of(rows, games.picks), 0)


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_a_new_model_pickles_nothing_of_ours_and_can_be_trained_further(algorithm, tmp_path):
    import stable_baselines3

    from bandit_envs.agents.learned.network import outputs

    path = tmp_path / "model.zip"
    train("MeanSign-v0", path, algorithm=algorithm, steps=1, **PRICED)
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("bandit_envs.json"))["version"] == 3
        entries = json.loads(archive.read("data")).values()
    pickles = [each[":serialized:"] for each in entries if isinstance(each, dict) and ":serialized:" in each]
    assert pickles
    assert not any(b"bandit_envs" in base64.b64decode(each) for each in pickles)
    env = ScaledFeatures(StopAction(gym.make("MeanSign-v0", **PRICED)))
    model = getattr(stable_baselines3, algorithm.upper()).load(path, env, batch_size=32)
    assert model.lr_schedule(0.5) == pytest.approx(0.0015)
    observations = np.random.default_rng(0).normal(size=(9, 3)).astype(np.float32)
    plain = describe_model(str(path)).weights.outputs(observations)
    pickled = outputs(model.policy, observations, 9, None)[0]
    np.testing.assert_allclose(np.diff(plain), np.diff(pickled), atol=1e-5)  # torch shifts each row of logits
    assert model.learn(32).num_timesteps == 32


def test_a_model_of_version_1_plays_as_it_did():
    assert exact_score(STORED_MODEL, **PRICED).risk == pytest.approx(0.086468, abs=1e-5)


def test_batched_play_equals_single_play_and_the_exact_score():
    many, few = (evaluate("MeanSign-v0", STORED_MODEL, episodes=n, jobs=1, **PRICED).episodes for n in (3000, 3))
    pd.testing.assert_frame_equal(untimed(many.head(3)), untimed(few))
    assert_mean(many["risk"], exact_score(STORED_MODEL, **PRICED).risk)
    env = gym.make("MeanSign-v0", means=1.0, **PRICED)
    policy, (observation, _), info = as_policy(STORED_MODEL, env), env.reset(seed=0), {}
    while not info:
        observation, *_, info = env.step(policy.predict(observation)[0])
    assert info["samples"] == play(STORED_MODEL, "MeanSign-v0", means=1.0, **PRICED).stats.total


def test_an_unknown_encoder_is_refused():
    with pytest.raises(ValueError, match="no encoder 'pixels'"):
        Wrapping("pixels", "stop", growth=0, shield=False, horizon=10)


def assert_plays_as_in_a_loop(agent, model, env, prepare=lambda observation: observation):
    observation, info = env.reset(seed=0)
    game = new_game("BestArm-v0", **THREE_ARMS)
    game.rng.bit_generator.state = env.np_random.bit_generator.state
    agent.reset(game.problem, np.random.default_rng(0))  # the wrappers drew their tie-breaks from this seed
    while not info:
        observation, *_, info = env.step(int(model.predict(prepare(observation), deterministic=True)[0]))
    while game.verdict is None:
        game.play(agent.act(game.stats))
    assert game.verdict.outcome == info["outcome"]
    assert info["outcome"] == "undecided" or game.stats.total == info["samples"]


def wrapped(env):
    return ScaledFeatures(StopAction(GeometricBatches(env, 0.5)))


@pytest.mark.parametrize(
    ("algorithm", "wrap", "options"),
    [
        ("PPO", lambda env: env, {}),
        ("DQN", gym.wrappers.FlattenObservation, {}),
        ("A2C", wrapped, {"growth": 0.5}),
        ("PPO", ScaledFeatures, {}),
    ],
)
def test_a_users_own_model_plays_as_in_their_own_loop(algorithm, wrap, options, tmp_path):
    import stable_baselines3

    env = wrap(gym.make("BestArm-v0", **THREE_ARMS))
    kind = "MultiInputPolicy" if isinstance(env.observation_space, gym.spaces.Dict) else "MlpPolicy"
    for seed in range(4):
        model = getattr(stable_baselines3, algorithm)(kind, env, seed=seed)
        model.save(tmp_path / f"{seed}.zip")
        agent = make_agent("sb3", path=tmp_path / f"{seed}.zip", **options)
        assert_plays_as_in_a_loop(agent, model, env)
    with pytest.raises(ValueError, match="does not fit BestArm-v0 with 10 arms"):
        evaluate("BestArm-v0", [agent])


def test_a_recurrent_model_keeps_its_state_as_in_its_own_loop(tmp_path):
    import torch
    from sb3_contrib import RecurrentPPO

    problem = {"means": [0.0, 1.0, 1.0], "distribution": "bernoulli", "budget": 40}
    env = gym.wrappers.FlattenObservation(StopAction(gym.make("BestArm-v0", **problem)))
    model = RecurrentPPO("MlpLstmPolicy", env, seed=1, policy_kwargs={"lstm_hidden_size": 8})
    with torch.no_grad():
        model.policy.lstm_actor.weight_hh_l0 *= 20  # so that the state matters
        model.policy.action_net.bias[-1] = -9
    model.save(tmp_path / "model.zip")

    def counts_in_a_loop(keeps_state):
        (observation, info), state = env.reset(seed=0), None
        while not info:
            action, state = model.predict(observation, state if keeps_state else None, deterministic=True)
            observation, *_, info = env.step(action)
        return env.unwrapped.plain_observation["counts"].tolist()

    predict = partial(model.predict, deterministic=True)
    for agent in (
        make_agent("sb3", path=tmp_path / "model.zip"),
        from_policy(predict, lambda env: gym.wrappers.FlattenObservation(StopAction(env)), recurrent=True),
    ):
        counts = play(agent, "BestArm-v0", **problem).stats.counts.tolist()
        assert counts == counts_in_a_loop(True) != counts_in_a_loop(False)


def trained(algorithm, wrap, folder, normalize, seed=0):
    """A model saved in a folder, with its statistics if `normalize` gives VecNormalize's arguments."""
    import stable_baselines3
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    envs = DummyVecEnv([lambda: wrap(gym.make("BestArm-v0", **THREE_ARMS))])
    envs = envs if normalize is None else VecNormalize(envs, **normalize)
    kind = "MultiInputPolicy" if isinstance(envs.observation_space, gym.spaces.Dict) else "MlpPolicy"
    options = {"buffer_size": 100} if algorithm == "DQN" else {}
    model = getattr(stable_baselines3, algorithm)(kind, envs, seed=seed, **options).learn(20 + seed)
    model.save(folder / "model.zip")
    if normalize is not None:
        envs.save(folder / "statistics.pkl")
    return model


@pytest.mark.parametrize("algorithm", ["A2C", "DQN"])
@pytest.mark.parametrize("wrap", [gym.Wrapper, gym.wrappers.FlattenObservation, ScaledFeatures])
def test_a_normalized_model_is_refused_until_its_statistics_are_named(algorithm, wrap, tmp_path):
    for seed in range(3):
        model = trained(algorithm, wrap, tmp_path, {}, seed)
        with pytest.raises(ValueError, match=r"trained on normalized observations.*normalize=FILE"):
            evaluate("BestArm-v0", f"sb3,path={tmp_path / 'model.zip'}", **THREE_ARMS)
        agent = make_agent("sb3", path=tmp_path / "model.zip", normalize=tmp_path / "statistics.pkl")
        env = wrap(gym.make("BestArm-v0", **THREE_ARMS))
        assert_plays_as_in_a_loop(agent, model, env, model.get_vec_normalize_env().normalize_obs)


@pytest.mark.parametrize(("algorithm", "normalize"), [("DQN", None), ("A2C", {"norm_obs": False})])
@pytest.mark.parametrize("wrap", [gym.Wrapper, gym.wrappers.FlattenObservation, ScaledFeatures])
def test_a_model_that_saw_raw_observations_needs_no_statistics(algorithm, normalize, wrap, tmp_path):
    for seed in range(3):
        model = trained(algorithm, wrap, tmp_path, normalize, seed)
        agent = make_agent("sb3", path=tmp_path / "model.zip")
        assert_plays_as_in_a_loop(agent, model, wrap(gym.make("BestArm-v0", **THREE_ARMS)))
        agent.reset(new_game("BestArm-v0", n_arms=3, budget=77).problem, np.random.default_rng(0))


@pytest.mark.usefixtures("blank_figures")
def test_the_statistics_are_checked_and_belong_to_a_stored_result(cli, tmp_path):
    run = "run BestArm-v0 --n-arms 3 --budget 30 --episodes 2 --out out --agent sb3,path=model.zip,normalize="
    trained("A2C", gym.Wrapper, tmp_path, {"norm_obs_keys": ["means"]})
    assert "trained on normalized" in cli(run + "none").err
    (tmp_path / "statistics.pkl").rename("other.pkl")
    statistics = trained("A2C", ScaledFeatures, tmp_path, {}).get_vec_normalize_env()
    assert "statistics of other observations" in cli(run + "other.pkl").err
    assert "no saved VecNormalize" in cli(run + "model.zip").err
    assert "no file lost.pkl" in cli(run + "lost.pkl").err
    assert "leave normalize out" in cli(f"run MeanSign-v0 --agent '{STORED_MODEL},normalize=other.pkl'").err
    make_agent("sb3,path=model.zip,normalize=false").reset(
        new_game("BestArm-v0", **THREE_ARMS).problem, np.random.default_rng(0)
    )
    assert cli(run + "statistics.pkl").status == 0
    statistics.obs_rms.mean += 1
    statistics.save("statistics.pkl")
    assert "the file statistics.pkl changed" in cli(run + "statistics.pkl").err


def test_maskable_ppo_trains_on_the_native_vec_env():
    from sb3_contrib import MaskablePPO

    from bandit_envs.agents.learned.vec_env import BanditVecEnv

    env, ends = BanditVecEnv("TopK-v0", 8, n_arms=4, k=3, budget=2), []

    def watch(own, _):
        ends.extend(info for info in own["infos"] if info)
        return True

    MaskablePPO("MultiInputPolicy", env, n_steps=32, n_epochs=1, seed=0).learn(256, callback=watch)
    assert {info["outcome"] for info in ends} == {"correct", "wrong"}  # without the masks, most would be undecided
    assert all(info["terminal_observation"]["chosen"].sum() == 3 for info in ends)


def test_the_vec_env_takes_our_wrappers_and_gymnasiums():
    from bandit_envs.agents.learned.vec_env import BanditVecEnv

    envs = BanditVecEnv("BestArm-v0", 2, n_arms=3, wrap=lambda envs: gym.vector.VectorWrapper(wrapped(envs)))
    first = envs.reset()
    envs.step(np.array([0, 0]))
    observations, _, dones, infos = envs.step(np.array([3, 0]))
    assert (dones.tolist(), infos[0]["samples"], len(envs.env_method("action_masks")[0])) == ([True, False], 1, 4)
    assert observations[0].tolist() == first[0].tolist() != infos[0]["terminal_observation"].tolist()


@pytest.mark.parametrize("given_as", ["plain", "partial", "decorated", "enclosed"])
def test_a_torch_module_is_given_what_its_forward_takes(given_as):
    import torch

    class Policy(torch.nn.Module):
        def forward(self, observations, action_masks=None, rngs=None):
            given.append((action_masks.shape, len(rngs)))
            return torch.full((len(rngs),), 3)

    given = []
    ways = {"plain": lambda it: it, "partial": partial, "decorated": torch.no_grad(), "enclosed": torch.nn.DataParallel}
    evaluate("BestArm-v0", from_policy(ways[given_as](Policy()), StopAction), episodes=2, jobs=1, **THREE_ARMS)
    assert given == [((2, 4), 2)]


def test_a_models_predict_plays_greedily_unless_it_is_told_otherwise():
    from stable_baselines3 import PPO

    def episodes_of(act):
        agent = from_policy(act, wrapped, name="it", recurrent=True)
        return untimed(evaluate("BestArm-v0", [agent, "random"], episodes=8, jobs=1, **THREE_ARMS).episodes)

    model = PPO("MlpPolicy", wrapped(gym.make("BestArm-v0", **THREE_ARMS)), seed=0)
    with warnings.catch_warnings(action="ignore"):  # an untrained model may never answer
        greedy = episodes_of(partial(model.predict, deterministic=True))
        pd.testing.assert_frame_equal(episodes_of(model.predict), greedy)
        assert not episodes_of(partial(model.predict, deterministic=False)).equals(greedy)


def test_a_policy_takes_masks_by_its_class_wherever_that_is_defined(tmp_path):
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy

    class Mine(MaskableMultiInputActorCriticPolicy):
        pass

    problem = {"n_arms": 4, "k": 3, "budget": 2}
    MaskablePPO(Mine, gym.make("TopK-v0", **problem), seed=0).save(tmp_path / "model.zip")
    results = evaluate("TopK-v0", f"sb3,path={tmp_path / 'model.zip'}", episodes=20, jobs=1, **problem)
    assert results.summary["undecided_rate"].tolist() == [0]


@pytest.mark.parametrize("algorithm", ["A2C", "DQN"])
def test_a_file_gives_the_trained_policy_and_its_last_observations(algorithm, tmp_path):
    """This rests on the layout of Stable-Baselines3's files, which a release of theirs could change."""
    model = trained(algorithm, ScaledFeatures, tmp_path, {})
    loaded = load_model(str(tmp_path / "model.zip"))
    assert type(loaded.policy) is type(model.policy)
    np.testing.assert_array_equal(loaded.policy.parameters_to_vector(), model.policy.parameters_to_vector())
    assert loaded.last_original[0] in model.observation_space
    assert loaded.last_observation.shape == loaded.last_original.shape
    assert not np.array_equal(loaded.last_observation, loaded.last_original)


def test_the_vec_env_takes_a_seed_once_and_serves_chosen_copies():
    """This rests on the protected members of `VecEnv`, as its options do."""
    from bandit_envs.agents.learned.vec_env import BanditVecEnv

    def first_rewards():
        envs.reset()
        return envs.step(np.zeros(3, int))[0]["means"][:, 0].tolist()

    envs = BanditVecEnv("BestArm-v0", 3, n_arms=2)
    envs.seed(1)
    seeded = first_rewards()
    assert first_rewards() != seeded
    envs.seed(1)
    assert first_rewards() == seeded
    assert envs.get_attr("num_envs", [0, 2]) == [3, 3]
    assert len(envs.env_method("action_masks", indices=1)) == 1
    assert envs.env_is_wrapped(gym.Wrapper) == [False] * 3


def test_the_vec_env_gives_any_methods_result_for_each_copy():
    from bandit_envs.agents.learned.vec_env import BanditVecEnv

    class Counting(gym.vector.VectorWrapper):
        closings = 0

        def close(self):
            self.closings += 1

    envs = BanditVecEnv("BestArm-v0", 2, n_arms=2, wrap=lambda envs: gym.vector.VectorWrapper(Counting(envs)))
    assert envs.env_method("close") == [None, None]
    assert envs.env_method("get_wrapper_attr", "closings", indices=1) == [1]
    assert envs.env_method("has_wrapper_attr", "nothing") == [False, False]
    envs.env_method("set_wrapper_attr", "closings", 5)
    envs.close()
    assert envs.get_attr("closings") == [6, 6]
    for refused, reason in [
        (lambda: envs.env_method("reset"), "cannot reset singly"),
        (lambda: envs.env_method("close", indices=0), "has acted on all copies"),
        (lambda: envs.set_attr("closings", 0, indices=[1]), "cannot be set for only some"),
    ]:
        with pytest.raises(ValueError, match=reason):
            refused()


def test_the_vec_env_keeps_what_a_wrapper_adds_to_the_info():
    from bandit_envs.agents.learned.vec_env import BanditVecEnv

    envs = BanditVecEnv("BestArm-v0", 2, means=[1, 0], cost=0.25, wrap=gym.wrappers.vector.RecordEpisodeStatistics)
    envs.reset()
    assert envs.step(np.array([0, 0]))[3] == [{}, {}]
    ended, going_on = envs.step(np.array([2, 0]))[3]
    assert (ended["episode"]["r"], ended["episode"]["l"], ended["outcome"], going_on) == (-0.25, 2, "correct", {})


def test_the_vec_env_says_what_to_use_in_place_of_a_wrapper_that_refuses_it():
    from bandit_envs.agents.learned.vec_env import BanditVecEnv

    with pytest.raises(ValueError, match=r"start again in the same step.*use ScaledFeatures"):
        BanditVecEnv("BestArm-v0", 2, wrap=gym.wrappers.vector.FlattenObservation)


def test_the_vec_env_shows_its_keywords_and_passes_them_on():
    from bandit_envs.agents.learned.vec_env import BanditVecEnv

    assert {"n_arms", "render_mode", "max_episode_steps"} <= inspect.signature(BanditVecEnv).parameters.keys()
    envs = BanditVecEnv("BestArm-v0", 2, n_arms=3, render_mode="ansi", max_episode_steps=1)
    envs.reset()
    assert [info["TimeLimit.truncated"] for info in envs.step(np.zeros(2, int))[3]] == [True, True]
    assert [type(image) for image in envs.get_images()] == [str, str]


def test_what_is_wrong_with_a_model_is_named(cli, tmp_path, monkeypatch):
    (tmp_path / "cut.zip").write_bytes((STORED / "model-v1.zip").read_bytes()[:5000])
    with zipfile.ZipFile(tmp_path / "future.zip", "w") as archive:
        archive.writestr("bandit_envs.json", json.dumps({"version": 4}))
    for path, message in {
        "cut.zip": "is damaged",
        "future.zip": "format version 4",
        "none.zip": "no model file",
    }.items():
        assert message in cli(f"run MeanSign-v0 --agent sb3,path={path}").err
    assert "trained for MeanSign-v0" in cli(f"run BestArm-v0 --agent '{STORED_MODEL}'").err
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "learn extra" in cli("train MeanSign-v0").err
    assert "learn extra" in cli(f"run MeanSign-v0 --agent '{STORED_MODEL}'").err


@pytest.mark.usefixtures("blank_figures")
def test_the_comparison_pages_are_built(cli, tmp_path, monkeypatch):
    def train_briefly(*arguments, **options):
        return train(*arguments, **options | {"steps": 1})

    monkeypatch.setattr("bandit_envs.evaluation.training.train", train_briefly)
    status, out, _ = cli("reproduce learned-vs-analytic learned-many-arms --quick --jobs 1 --out page")
    assert (status, "DOES NOT HOLD: PPO beats the best tuned" in out, "under the shield" in out) == (0, True, True)
    assert pd.read_csv("page/learned-vs-analytic.csv").set_index("rule")["forced_risk"].idxmin() == "Bayes optimum"
    assert len(list(tmp_path.glob("page/*.svg"))) == 6


def test_training_on_linear_arms_is_refused(tmp_path):
    with pytest.raises(ValueError, match="linear arms"):
        train("BestArm-v0", tmp_path / "model.zip", features=[[1, 0], [0, 1], [1, 1]], theta=[2, -1], steps=8192)
    assert list(tmp_path.iterdir()) == []
