"""These lower bounds are for answers that put arms above others: the best arm, the top k and a ranking."""

import math

import numpy as np

from bandit_envs.arms.linear import Span, optimal_design, span_of
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import known_features, known_sigma, prices_of, spent_on
from bandit_envs.lower_bounds.bound import ONE_ARM_AT_A_TIME, Bound, BoundSetting, binary_divergence, bisect
from bandit_envs.lower_bounds.pairs import pulls_for_pairs

MOST_GOOD_LEVELS = 10  # Each has a linear programme of its own.
_MANY_ANSWERS = "many answers are within epsilon, and it counts only what all of them need"
_TOLERANCE = 1e-3


def bound_for_best_arm(setting: BoundSetting, means: Floats) -> Bound:
    problem = setting.problem
    if problem.epsilon == 0 and setting.deviations is None:
        times = np.array(
            [setting.family.best_arm_times(row, known_sigma(problem), prices_of(problem)) for row in means]
        )
        return Bound(setting.evidence * times)
    is_good = means >= means.max(axis=1, keepdims=True) - problem.epsilon - setting.rounding
    levels = setting.levels_for_a_programme(means)
    if levels and (is_good_level := is_good[0, levels.arms]).sum() <= MOST_GOOD_LEVELS:
        proofs = [_for_one_answer(setting, means[0], arm) for arm in levels.arms[is_good_level]]
        bound = Bound(for_any_good_arm(setting, proofs, levels.sizes[is_good_level])[None])
    else:
        pulls = setting.pulls_to_pass(means, means.max(axis=1, keepdims=True) + problem.epsilon)
        dearest = means if problem.prices is None else np.where(is_good, pulls * problem.prices, -1.0)
        pulls[np.arange(len(means)), dearest.argmax(axis=1)] = 0.0  # The likeliest answer may be any good arm.
        likeliest = np.maximum((1 - problem.delta) / is_good.sum(axis=1, keepdims=True), problem.delta)
        share = binary_divergence(likeliest, problem.delta) / setting.evidence
        bound = Bound(pulls * share, ONE_ARM_AT_A_TIME)
    return bound.or_larger(_for_arms_left_out(setting, means), problem)


def bound_for_top_k(setting: BoundSetting, means: Floats) -> Bound:
    """Bound the pulls by the pairs of an arm that every right answer has, and one that none has."""
    problem = setting.problem
    margin = problem.k * problem.epsilon
    clearly = margin + setting.rounding * problem.k if margin else 0.0
    ranked = np.sort(means)
    is_in = means - ranked[:, -problem.k - 1, None] > clearly
    is_out = ranked[:, -problem.k, None] - means > clearly
    looseness = "" if (is_in | is_out).all() else _MANY_ANSWERS
    if levels := setting.levels_for_a_programme(means):
        arms, places, _, prices = levels
        is_pair = np.outer(is_in[0, arms], is_out[0, arms])
        pulls = pulls_for_pairs(setting, means[0, arms], prices, is_pair, margin)[None, places]
    else:
        lowest_in = np.where(is_in, means, np.inf).min(axis=1, keepdims=True)
        highest_out = np.where(is_out, means, -np.inf).max(axis=1, keepdims=True)
        limits = np.where(is_in, highest_out - margin, np.where(is_out, lowest_in + margin, np.inf))
        pulls = setting.pulls_to_pass(means, limits)
        looseness = looseness or ONE_ARM_AT_A_TIME
    bound = Bound(pulls, looseness)
    return bound.or_larger(_for_arms_left_out(setting, means), problem) if margin else bound


def bound_for_ranking(setting: BoundSetting, means: Floats) -> Bound:
    epsilon = setting.problem.epsilon
    clearly = epsilon + setting.rounding
    levels = setting.levels_for_a_programme(means)
    if levels is None:
        return Bound(np.array([_for_neighbours(setting, row, clearly) for row in means]), ONE_ARM_AT_A_TIME)
    arms, places, _, prices = levels
    values = means[0, arms]
    pulls = pulls_for_pairs(setting, values, prices, values[:, None] - values > clearly, epsilon)
    has_one_answer = (np.diff(np.sort(means)) > clearly).all()
    return Bound(pulls[None, places], "" if has_one_answer else _MANY_ANSWERS)


def for_any_good_arm(setting: BoundSetting, proofs: list[Floats], sizes: Ints) -> Floats:
    """Fewer pulls than an arm's proof needs leave it a smaller chance to be the answer, and the chances must add up.

    Each of the `proofs` has the pulls for one right answer, and stands for some number of them, in `sizes`.
    """
    delta = setting.problem.delta
    prices = spent_on(setting.problem, np.array(proofs))
    cheapest = proofs[prices.argmin()]
    if sizes.sum() == 1 or prices.min() == 0:
        return cheapest

    def chances(pulls: Floats) -> Floats:
        affordable = setting.evidence * pulls / prices
        start = np.full(len(prices), delta)
        return bisect(lambda chance: binary_divergence(chance, delta) > affordable, start, np.ones(len(prices)))

    pulls = bisect(
        lambda pulls: np.array([chances(pulls) @ sizes >= 1 - delta]), np.zeros(1), prices.min(keepdims=True)
    )
    return cheapest * pulls / prices.min()


def _for_one_answer(setting: BoundSetting, means: Floats, answer: int) -> Floats:
    arms, places, _, prices = setting.levels(means, apart=answer)
    is_pair = np.outer(arms == answer, arms != answer)
    return pulls_for_pairs(setting, means[arms], prices, is_pair, setting.problem.epsilon)[places]


def _for_arms_left_out(setting: BoundSetting, means: Floats) -> Bound:
    """Bound the pulls by the arms that are left out, each of which could be high enough to spoil the answer.

    At most 2k arms escape that argument.
    """
    problem = setting.problem
    spoiling = np.partition(means, -problem.k)[:, -problem.k, None] + problem.k * problem.epsilon
    pulls = np.where(means < spoiling, setting.pulls_to_pass(means, spoiling), 0.0)
    np.put_along_axis(pulls, np.argsort(-pulls * prices_of(problem))[:, : 2 * problem.k], 0.0, axis=1)
    return Bound(pulls * math.log((1 - problem.delta) / problem.delta) / setting.evidence, _MANY_ANSWERS)


def _for_neighbours(setting: BoundSetting, means: Floats, clearly: float) -> Floats:
    """Return the pulls that tell each arm from the nearest ones that are clearly above and below it."""
    epsilon = setting.problem.epsilon
    ranked = np.concatenate([[-np.inf], np.sort(means), [np.inf]])
    above = ranked[ranked.searchsorted(means + clearly, side="right")]
    below = ranked[ranked.searchsorted(means - clearly) - 1]
    return np.maximum(setting.pulls_to_pass(means, above + epsilon), setting.pulls_to_pass(means, below - epsilon))


def bound_for_linear_arms(setting: BoundSetting, means: Floats) -> Bound:
    """Bound the pulls for one row of linear arms' means, where a pull of one arm also tells of the others."""
    span = span_of(known_features(setting.problem))
    values = means[0, span.arms]
    good = np.flatnonzero(values >= values.max() - setting.problem.epsilon - setting.rounding)
    pulls = np.zeros(means.shape)
    if len(good) > MOST_GOOD_LEVELS:
        return Bound(pulls, f"more than {MOST_GOOD_LEVELS} arms are within epsilon, and it is not worked out")
    proofs = [_for_one_point(setting, span, values, answer) for answer in good.tolist()]
    pulls[0, span.arms] = for_any_good_arm(setting, proofs, np.ones(len(good), np.int64))
    return Bound(pulls)


def _for_one_point(setting: BoundSetting, span: Span, values: Floats, answer: int) -> Floats:
    problem = setting.problem
    gaps = np.delete(values[answer] + problem.epsilon - values, answer)
    if gaps.min() <= setting.rounding:
        return np.full(len(values), np.inf)
    differences = np.delete(span.points[answer] - span.points, answer, axis=0)
    design = optimal_design(span.points, differences * (known_sigma(problem) / gaps[:, None]), _TOLERANCE)
    return 2 * setting.evidence * design.least_variance * design.shares
