"""Gymnasium environments for pure exploration. Importing this package registers their ids."""

from pathlib import Path

from bandit_envs.game.moves import Answer, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.ranking import Ranking
from bandit_envs.questions.registry import register_question
from bandit_envs.questions.threshold import MeanSign, Threshold
from bandit_envs.questions.top_k import TopK
from bandit_envs.simulator import Simulator
from bandit_envs.warning_types import TableWarning

__version__ = "0.3.0"
__all__ = ["Answer", "Problem", "Pull", "Simulator", "Stats", "TableWarning"]

# Git without symlink support checks the links to agents/ and evaluation/ out as text files.
if (Path(__file__).parent / "agents").is_file():
    __path__.append(str(Path(__file__).parent.parent))

for _question in (MeanSign, BestArm, TopK, Ranking, Threshold):
    register_question(_question)
