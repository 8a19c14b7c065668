"""Gymnasium environments for pure exploration. Importing this package registers their ids."""

from pathlib import Path

import gymnasium

from bandit_envs.arms.simulator import Simulator
from bandit_envs.game.moves import Answer, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats
from bandit_envs.questions import QUESTIONS

__all__ = ["Answer", "Problem", "Pull", "Simulator", "Stats"]

# Git without symlink support checks the links to agents/ and evaluation/ out as text files.
if (Path(__file__).parent / "agents").is_file():
    __path__.append(str(Path(__file__).parent.parent))

for _question in QUESTIONS.values():
    gymnasium.register(
        _question.env_id,
        entry_point="bandit_envs.env:BanditEnv",
        vector_entry_point="bandit_envs.vector:BanditVectorEnv",
        kwargs={"question": _question.name},
    )
