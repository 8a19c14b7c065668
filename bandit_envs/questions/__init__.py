"""This folder has the questions that an episode can ask. A question's file holds all that is special to it.

A question imports its stopping rule and its lower bound only when it is asked for them. They load numba and SciPy, and
registering the env ids has to stay quick.
"""

from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.ranking import Ranking
from bandit_envs.questions.registry import register_question
from bandit_envs.questions.threshold import MeanSign, Threshold
from bandit_envs.questions.top_k import TopK

for _question in (MeanSign, BestArm, TopK, Ranking, Threshold):
    register_question(_question)
