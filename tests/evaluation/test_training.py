import importlib.util
import shutil
from pathlib import Path

import numpy as np
import pytest

from bandit_envs.agents.learned.model_file import describe_model
from bandit_envs.evaluation import evaluate, train
from support import STORED

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("cli", "blank_figures")]  # `cli` gives each a folder

UPDATE = 8192  # PPO learns after this many steps.
PRICED = {"cost": 0.02, "budget": 50, "checkpoint_seconds": 0}


def interrupt(after, **options):
    """Press Ctrl-C after that many steps, and return the weights of that moment."""

    def press(own, _):
        if own["self"].num_timesteps > after:
            raise KeyboardInterrupt(own["self"].policy.parameters_to_vector())
        return True

    with pytest.raises(KeyboardInterrupt) as raised:
        train("MeanSign-v0", "model.zip", callback=press, **PRICED | options)
    return raised.value.args[0]


def test_the_same_call_resumes_with_the_networks_the_optimizer_the_schedule_and_the_curve():
    def watch(own, _):
        model = own["self"]
        moments = next(iter(model.policy.optimizer.state.values()))
        seen.append((model.num_timesteps, model.policy.parameters_to_vector(), int(moments["step"]), model))
        return True

    seen = []
    weights = interrupt(UPDATE, steps=3 * UPDATE)
    assert [path.name for path in Path().iterdir()] == ["model.checkpoint.zip"]
    assert len(evaluate("MeanSign-v0", "learned,path=model.checkpoint.zip", episodes=2, jobs=1).episodes) == 2
    earlier = [row[0] for row in describe_model("model.checkpoint.zip").progress["curve"]]

    curve = train("MeanSign-v0", "model.zip", steps=3 * UPDATE, callback=[watch], **PRICED)
    steps, resumed, gradient_steps, model = seen[0]
    assert (steps, gradient_steps, seen[-1][0]) == (UPDATE + 256, 32, 3 * UPDATE)
    np.testing.assert_array_equal(resumed, weights)
    assert model.policy.optimizer.param_groups[0]["lr"] == 0
    assert earlier and curve["steps"].tolist()[: len(earlier)] == earlier
    assert curve["steps"].diff().min() > 0
    assert sorted(path.name for path in Path().iterdir()) == ["model.curve.csv", "model.curve.svg", "model.zip"]


def test_other_settings_are_refused_and_lose_nothing(cli):
    interrupt(256, algorithm="dqn", steps=1024)
    checkpoint = Path("model.checkpoint.zip")
    kept = checkpoint.read_bytes()
    command = "train MeanSign-v0 --cost 0.02 --budget 50 --algorithm dqn --steps 1024"
    for flags, change in {
        "--cost 0.01": "cost changed from 0.02 to 0.01",
        "--steps 9": "steps changed from 1024 to 9",
        "--seed 1": "seed changed",
        "--means 0.7": "the means or the simulator changed",
    }.items():
        assert change in cli(f"{command} {flags}").err
    assert checkpoint.read_bytes() == kept
    checkpoint.write_bytes(kept[:999])
    assert "is damaged" in cli(command).err
    shutil.copy(STORED / "model-v1.zip", checkpoint)
    assert "and is none" in cli(command).err
    assert cli(f"{command} --overwrite").status == 0
    assert not checkpoint.exists()


def test_a_checkpoint_that_is_cut_off_leaves_the_one_before(monkeypatch):
    def cut_off(path, *_, **__):
        path.write_bytes(b"PK")
        raise KeyboardInterrupt

    interrupt(256, algorithm="dqn", steps=1024)
    monkeypatch.setattr("bandit_envs.evaluation.training.save_model", cut_off)
    with pytest.raises(KeyboardInterrupt):
        train("MeanSign-v0", "model.zip", algorithm="dqn", steps=1024, **PRICED)
    assert describe_model("model.checkpoint.zip").progress["steps"] == 256


def test_a_named_callback_sees_the_logged_curve_and_may_end_the_training(cli):
    Path("mine.py").write_text("""
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import HumanOutputFormat
import sys

class Brief(BaseCallback):
    def _on_training_start(self):
        self.logger.output_formats.append(HumanOutputFormat(sys.stdout))

    def _on_step(self):
        return self.num_timesteps < 1000
""")
    status, out, _ = cli("train MeanSign-v0 --cost 0.02 --steps 20000 --callback mine.py:Brief")
    assert (status, "After 1,024 steps" in out, "rollout/" in out, "|    risk" in out) == (0, True, True, True)
    with pytest.raises(ValueError, match="a callback must be"):
        train("MeanSign-v0", "other.zip", callback=[3])


def test_a_missing_tensorboard_is_named_before_any_work(cli, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "tensorboard" else find(name))
    assert "pip install tensorboard" in cli("train MeanSign-v0 --tensorboard-log logs --out new/model.zip").err
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("options", "observation"),
    [({}, "arms-1"), ({"sizes": [2, 3]}, "arms-1"), ({"algorithm": "dqn"}, "features")],
)
def test_several_arms_get_the_set_network_wherever_it_applies(options, observation):
    train("BestArm-v0", "model.zip", callback=lambda *_: False, **options)
    assert describe_model("model.zip").wrapping.observation == observation
