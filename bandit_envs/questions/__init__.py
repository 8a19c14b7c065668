"""The questions that an episode can ask. Each has a file, and a line here."""

from collections.abc import Collection

from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import WrongQuestion
from bandit_envs.inputs import checks
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.question import Question
from bandit_envs.questions.ranking import Ranking
from bandit_envs.questions.sign import MeanSign
from bandit_envs.questions.top_k import TopK

QUESTIONS: dict[str, Question] = {
    question.name: question
    for question in (
        MeanSign(),
        BestArm(),
        TopK(),
        Ranking(),
    )
}


def question_of(env_id: str) -> Question:
    by_id = {question.env_id: question for question in QUESTIONS.values()}
    return by_id[checks.choice("environment", str(env_id).removeprefix("bandit_envs:"), by_id)]


def require_question(problem: Problem, known: Collection[str], what: str) -> None:
    """Refuse a question that `what` was not written for. Another question's rule would run, and prove nothing."""
    if problem.question not in known:
        covered = ", ".join(QUESTIONS[name].env_id for name in known)
        raise WrongQuestion(f"there is no {what} for {QUESTIONS[problem.question].env_id}, only for {covered}")
