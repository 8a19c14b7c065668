"""The ids that are a question's env under a wrapper keep that wrapper wherever they are named."""

import gymnasium as gym
import pytest
from stable_baselines3 import PPO

from bandit_envs import evaluate
from bandit_envs.agents.learned.vec_env import BanditVecEnv

pytestmark = pytest.mark.slow


def test_a_vec_env_has_the_ids_wrapper():
    envs = BanditVecEnv("BestArmStopping-v0", 3)
    assert (envs.reset().shape, envs.action_space.n) == ((3, 6), 2)


def test_a_models_file_is_refused_on_the_other_id_of_its_question(tmp_path):
    PPO("MlpPolicy", gym.make("MeanSignStopping-v0")).save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="trained on MeanSignStopping-v0, and this is MeanSignBetting-v0"):
        evaluate("MeanSignBetting-v0", f"sb3,path={tmp_path / 'model.zip'}", episodes=2, jobs=1)


def test_the_command_shows_one_problems_figures_and_no_score(cli):
    out = cli("run BestArmStopping-v0 --agent uniform,pulls=5 --episodes 3 --jobs 1").out
    assert ("risk" in out, "samples" in out, "Leaderboard" in out) == (True, True, False)
