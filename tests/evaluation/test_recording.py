import gymnasium as gym
import numpy as np
import pytest

from bandit_envs import Answer, Pull
from bandit_envs.evaluation import record, recording
from bandit_envs.wrappers import ArmFeatures, ExpectedGain, GeometricBatches, ScaledFeatures, Shield, StopAction
from support import ENV_IDS, Sweep

MEANS = {"means": [0.0, 9.0, 4.0]}


def mirrored(env):
    last = env.action_space.n - 1
    return gym.wrappers.TransformAction(env, lambda action: last - action, env.action_space)


@pytest.mark.parametrize("env_id", ENV_IDS)
@pytest.mark.parametrize(
    "wrap",
    [
        gym.wrappers.FlattenObservation,
        ScaledFeatures,
        lambda env: mirrored(ScaledFeatures(StopAction(ExpectedGain(env)))),
        lambda env: ArmFeatures(Shield(env)),
    ],
)
def test_its_actions_replay_its_transitions(env_id, wrap):
    env = wrap(gym.make(env_id, budget=150))
    transitions = record("uniform,pulls=1", env, episodes=2, seed=3)
    assert transitions["terminated"].sum() == 2
    assert transitions["episode"].tolist() == [0, *transitions["terminated"].cumsum()[:-1]]
    observation, _ = env.reset(seed=3)
    for row, action in enumerate(transitions["actions"]):
        np.testing.assert_array_equal(observation, transitions["observations"][row])
        observation, reward, terminated, _, _ = env.step(action)
        np.testing.assert_array_equal(observation, transitions["next_observations"][row])
        assert (reward, terminated) == (transitions["rewards"][row], transitions["terminated"][row])
        if terminated:
            observation, _ = env.reset()


@pytest.mark.parametrize("wrap", [ScaledFeatures, mirrored])
def test_the_env_gets_the_agents_own_pulls_and_answer(wrap):
    class Wrong(Sweep):
        def act(self, stats):
            return Answer(2) if stats.total else Pull([1, 0, 2], [3, 1, 2])

    env = wrap(gym.make("BestArm-v0", **MEANS))
    assert record(Wrong, env, episodes=1)["rewards"][-1] == -1
    assert env.unwrapped.plain_observation["counts"].tolist() == [1, 3, 2]


def test_under_batches_the_agent_sees_what_it_asked_for():
    class Counting(Sweep):
        def act(self, stats):
            totals.append(stats.total)
            return Pull(0) if stats.total < 6 else Answer(0)

    totals = []
    transitions = record(Counting, StopAction(GeometricBatches(gym.make("BestArm-v0", **MEANS), 1.0)), episodes=1)
    assert totals == list(range(7))
    assert transitions["next_observations"]["counts"][:, 0].tolist() == [1, 2, 4, 8, 8]


def test_an_agent_that_runs_out_of_budget_ends_undecided():
    transitions = record(Sweep(9), gym.make("BestArm-v0", budget=4, **MEANS), episodes=1)
    assert (len(transitions["actions"]), transitions["rewards"][-1]) == (5, -1)


def test_a_file_holds_every_array_and_replaces_none(tmp_path):
    env = gym.make("BestArm-v0", **MEANS)
    transitions = record("top-two", env, episodes=3, out=tmp_path / "new" / "play.npz")
    with np.load(tmp_path / "new" / "play.npz") as saved:
        assert saved["version"] == 1
        np.testing.assert_array_equal(saved["observations/means"], transitions["observations"]["means"])
        np.testing.assert_array_equal(saved["action_masks"], transitions["action_masks"])
    with pytest.raises(ValueError, match="exists already"):
        record("top-two", env, out=tmp_path / "new" / "play.npz")


def test_what_cannot_be_recorded_is_named(monkeypatch):
    class Hidden(gym.Wrapper):
        def step(self, action):
            return self.env.step((action + 1) % 3)

    with pytest.raises(ValueError, match="a wrapper changes what an action does"):
        record(Sweep, Hidden(gym.make("BestArm-v0", **MEANS)))
    with pytest.raises(ValueError, match="single environments"):
        record(Sweep, gym.make_vec("BestArm-v0", 2))
    with pytest.raises(ValueError, match="not TopK-v0"):
        record("top-two", gym.make("TopK-v0"))
    monkeypatch.setattr(recording, "MOST_NUMBERS", 900)
    with pytest.raises(ValueError, match="100 of these steps; record fewer"):
        record(Sweep, gym.make("BestArm-v0", **MEANS))
