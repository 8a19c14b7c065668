"""What a release stored opens whole. Each sample in tests/stored was written by a release, and is never edited."""

import io
import shutil

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.envs.registration import EnvSpec

from bandit_envs.agents.learned.model_file import describe_model
from bandit_envs.evaluation import Study, evaluate, load_results, merge_results, record
from bandit_envs.evaluation.harness import make_plan, run_plan
from support import STORED

THREE_ARMS = STORED / "model-v1-three-arms.zip"


def saved_spec():
    return EnvSpec.from_json((STORED / "env-spec.json").read_text())


@pytest.mark.parametrize("name", ["results-v1", "results-v2", "results-v3", "results-v3-every-kind", "results-v4"])
def test_results_open_whole(name, tmp_path):
    shutil.copy(STORED / f"{name}.sqlite", tmp_path / "results.sqlite")
    expected = pd.read_csv(STORED / f"{name}.csv")
    episodes = pd.read_csv(io.StringIO(load_results(tmp_path).episodes.to_csv(index=False)))
    pd.testing.assert_frame_equal(episodes[expected.columns], expected)


def test_a_run_on_every_kind_of_arms_merges_with_one_of_today(tmp_path):
    """This holds the fingerprints of the problems to those that were stored."""
    shutil.copy(STORED / "results-v3-every-kind.sqlite", tmp_path / "results.sqlite")
    plan = make_plan(STORED / "every-kind.toml", "uniform,pulls=1", None, 0, {}, checkpoints=[2], references=False)
    run_plan(plan, out=tmp_path / "today", jobs=1, report=False)
    merged = merge_results(tmp_path, tmp_path / "today").episodes
    assert merged["agent"].value_counts().to_dict() == {"uniform,pulls=2": 14, "uniform,pulls=1": 14}
    assert merged.groupby("agent")["seconds"].count().to_dict() == {"uniform,pulls=2": 0, "uniform,pulls=1": 14}


def test_a_suite_has_its_problems_agents_and_options():
    summary = evaluate(STORED / "suite-v1.toml", jobs=1).summary
    assert summary.set_index(["problem", "agent"])["episodes"].to_dict() == {
        ("pair, sigma=0.5", "champion-race"): 4,
        ("pair, sigma=0.5", "top-two"): 4,
        ("pair, sigma=1", "champion-race"): 4,
        ("pair, sigma=1", "top-two"): 4,
        ("coins", "champion-race"): 3,
    }
    assert set(summary["delta"]) == {0.1}


def test_a_recording_replays_in_todays_env_and_has_the_arrays_of_a_new_one(tmp_path):
    env = gym.make("BestArm-v0", means=[0.0, 1.0])
    record("uniform,pulls=2", env, episodes=2, out=tmp_path / "new.npz")
    with np.load(STORED / "recording-v1.npz") as old, np.load(tmp_path / "new.npz") as new:
        assert (old["version"], len(old["actions"])) == (1, 10)
        for name, array in old.items():
            assert (new[name].dtype, new[name].shape) == (array.dtype, array.shape), name
        env.reset(seed=0)
        for row, action in enumerate(old["actions"]):
            observation, reward, terminated, *_ = env.step(action)
            assert observation["means"] == pytest.approx(old["next_observations/means"][row])
            assert (reward, terminated) == (pytest.approx(old["rewards"][row]), old["terminated"][row])
            if terminated:
                env.reset()


def test_a_log_of_version_1_opens_and_resumes(tmp_path):
    log = shutil.copy(STORED / "log-v1.csv", tmp_path)
    study = Study(["=a", "b, c"], bounds=(0, 1), log=log)
    assert (study.result.counts, study.result.means) == ({"=a": 3, "b, c": 2}, {"=a": 0.75, "b, c": 0.125})
    while request := study.ask():
        study.tell(request, float(request.arm == "=a"))
    assert study.result.answer == "=a"
    assert Study(["=a", "b, c"], bounds=(0, 1), log=log).result == study.result


def test_a_model_of_many_arms_plays_as_it_did():
    problem = {"n_arms": 3, "means": "normal", "budget": 40, "cost": 0.01}
    episodes = evaluate("BestArm-v0", f"sb3,path={THREE_ARMS}", episodes=6, jobs=1, **problem).episodes
    assert episodes["samples"].tolist() == [11, 11, 6, 6, 23, 10]
    assert episodes["answer"].tolist() == [1, 0, 2, 2, 1, 0]


def test_a_checkpoint_of_a_betting_model_plays_as_it_did_and_holds_its_progress():
    path = STORED / "model-v3-checkpoint.zip"
    episodes = evaluate("MeanSign-v0", f"learned,path={path}", episodes=6, jobs=1).episodes
    assert episodes["samples"].tolist() == [302, 29, 82, 149, 49, 84]
    progress = describe_model(str(path)).progress
    assert (progress["steps"], progress["settings"]["steps"]) == (8192, 400_000)


@pytest.mark.filterwarnings("error:Could not deserialize")
def test_plain_stable_baselines_opens_a_set_network_with_its_pickled_class():
    from stable_baselines3 import PPO

    assert type(PPO.load(STORED / "model-v2.zip").policy).__module__.startswith("bandit_envs.")


@pytest.mark.filterwarnings("error:Could not deserialize")
def test_plain_stable_baselines_opens_a_flat_network_with_its_pickled_schedule():
    from stable_baselines3 import PPO

    model = PPO.load(THREE_ARMS)
    observation, _ = gym.make(saved_spec()).reset(seed=0)
    assert model.predict(observation, deterministic=True)[0] == 1
    assert model.lr_schedule(0.5) == pytest.approx(0.0015)


def test_a_saved_spec_makes_the_env_with_its_wrappers_and_as_a_vector():
    spec = saved_spec()
    assert str(gym.make(spec)).startswith("<ScaledFeatures<StopAction<GeometricBatches<")
    spec.additional_wrappers = ()
    observation, _ = gym.make_vec(spec, 2, vectorization_mode="vector_entry_point").reset(seed=0)
    assert observation["counts"].shape == (2, 3)
