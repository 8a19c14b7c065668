"""The arms of `Duel-v0` come from a matrix of preferences, a named one or a table of votes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bandit_envs.arms.preferences import Preferences, from_matrix, named_preferences
from bandit_envs.game.pairs import SCORES, check_epsilon, contestants_in, mean_over_duels, of_pairs, pairs_of
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TABLE_KEYS, Arguments, is_given
from bandit_envs.inputs.options import or_default
from bandit_envs.questions.question import Question

_FOR_ANY_DUELS = ("n_arms", "k", "delta", "epsilon", "budget", "fixed_budget", "cost")


def preferences_of(question: Question, arguments: Arguments, given: Mapping[str, Any]) -> Preferences:
    _check_keys(question, arguments, given)
    check_epsilon(arguments.epsilon)
    source = or_default(arguments.preferences, question.default_means)
    if arguments.data is not None:
        preferences = _of_votes(arguments)
    elif isinstance(source, str):
        n_arms = checks.integer("n_arms", or_default(arguments.n_arms, question.default_n_arms), 1)
        return named_preferences(source, n_arms)._replace(is_named=True)
    else:
        preferences = from_matrix(source)
    if arguments.n_arms not in (None, listed := contestants_in(len(preferences.means))):
        raise ValueError(f"n_arms is {arguments.n_arms}, but {listed} arms were given; leave n_arms out")
    return preferences


def _check_keys(question: Question, arguments: Arguments, given: Mapping[str, Any]) -> None:
    if arguments.data is not None and arguments.preferences is not None:
        raise ValueError("give one of preferences and data, not both")
    taken = {*_FOR_ANY_DUELS, "preferences", *(TABLE_KEYS if arguments.data is not None else ())} - {"minimize"}
    for key, value in given.items():
        if key not in taken and is_given(key, value) and value is not False:
            raise ValueError(
                f"{question.env_id} takes no {key}. It takes preferences, or a table of votes as data, and "
                "n_arms, delta, epsilon, budget, fixed_budget and cost"
            )


def _of_votes(arguments: Arguments) -> Preferences:
    from bandit_envs.tables.votes import read_votes  # This loads pandas.

    votes = read_votes(arguments)
    means, ties = (
        of_pairs(mean_over_duels(votes.seats, each, by_seat=votes.has_seats)) for each in (SCORES, (0, 1, 0))
    )
    if len(unmet := np.flatnonzero(np.isnan(means))):
        first, second = (votes.names[arm] for arm in pairs_of(len(votes.names))[unmet[0]])
        lack = votes.strangers or f"{first!r} and {second!r} never met (pairs without a vote: {len(unmet):,})"
        raise ValueError(f"a replay needs votes on every pair, and {lack}. Add votes, or drop arms with --leave-out")
    return Preferences(means, ties, votes.names, votes.reading)
