"""This folder has the questions that an episode can ask. A question's file holds all that is special to it.

A question imports its stopping rule and its lower bound only when it is asked for them. They load numba and SciPy, and
registering the env ids has to stay quick.
"""

from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.cheapest import Cheapest
from bandit_envs.questions.duel import Duel
from bandit_envs.questions.ranking import Ranking
from bandit_envs.questions.registry import WrappedId, register_question, register_wrapped
from bandit_envs.questions.threshold import MeanSign, Threshold
from bandit_envs.questions.top_k import TopK

for _question in (MeanSign, BestArm, TopK, Ranking, Threshold, Cheapest, Duel):
    register_question(_question)

for _wrapped in (
    WrappedId("MeanSignStopping-v0", MeanSign.env_id, "StopOrContinue", 0.2, "bayes", "Learn only when to stop."),
    WrappedId("BestArmStopping-v0", BestArm.env_id, "StopOrContinue", 0.2, "bayes", "Learn only when to stop."),
    WrappedId("MeanSignBetting-v0", MeanSign.env_id, "Bet", 0.1, "guaranteed", "Learn to bet; any policy keeps delta."),
):
    register_wrapped(_wrapped)
