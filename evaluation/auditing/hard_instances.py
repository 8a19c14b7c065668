"""The instances on which stopping rules fail: near ties, two arms and many, low variance, large and small sigma."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.arms.deviations import as_deviations
from bandit_envs.arms.distributions import GaussianFamily
from bandit_envs.arms.family import FAMILIES
from bandit_envs.arms.linear import stands_for_any
from bandit_envs.arms.stated import is_unknown
from bandit_envs.evaluation.auditing.hard_duels import hard_duels
from bandit_envs.evaluation.auditing.hard_tables import N_ITEMS, hard_tables
from bandit_envs.game.guarantee import POPULATION
from bandit_envs.game.problem import TABLE
from bandit_envs.inputs import checks
from bandit_envs.questions.question import HardCase, Question

_TIE = 1e-8  # No budget resolves a gap of this many sigmas, so the leader is as often wrong as right.
_MOST_ARMS = 10**6  # All instances are in memory at once.
_DELTAS = (0.2, 0.05, 0.01)
_ORIGINS = {"means", "data", "arms", "theta", "preferences"}
Instance = dict[str, Any]  # An instance is given as an environment's arguments.
_FIRST_ARMS_SHARE = (1.0, 0.1, 10.0)  # The first arm's deviation is each of these times the others' in turn.
_IDLE_FEATURES = 2  # No mean depends on these, which gives a fit some noise to follow.
_NAMED_LINEAR = ("soare,omega=0.3", "soare,d=5,omega=0.3", "soare,omega=1e-4", "sphere,d=3")


class _Noise(NamedTuple):
    distribution: str
    sigma: float
    centre: float  # The means lie around this.


class _Shape(NamedTuple):
    n_arms: int
    gap: float  # This is the gap beyond epsilon, in units of the noise.
    epsilon: float = 0.0  # This is in units of the noise too.
    delta: float = 0.05
    layout: str = "level"


_NOISES = (
    _Noise("gaussian", 0.5, 0.0),
    _Noise("gaussian", 20.0, 3.0),
    _Noise("gaussian", 0.01, 0.5),
    _Noise("bernoulli", 0.5, 0.5),
    _Noise("bernoulli", 0.5, 0.03),
    _Noise("bernoulli", 0.5, 0.97),
)


def hard_instances(question: Question, held: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the instances to try, each as an environment's arguments. Arguments in `held` are never varied."""
    start = {"budget": 1000} | ({"fixed_budget": False} if question.default_fixed_budget else {})
    if held.get("paired"):
        found = _on_shared_items(question, held)
    elif held.keys() & _ORIGINS:
        found = [{"delta": delta} | start | held for delta in _DELTAS]
    elif question.takes("preferences"):
        found = [start | instance | held for instance in hard_duels(held)]
    else:
        fixed = {key: value for key, value in held.items() if not stands_for_any(value)}
        found = [start | instance | fixed for instance in _varied(question, held)]
    return list({repr(each): each for each in found}.values())


def _varied(question: Question, held: dict[str, Any]) -> list[dict[str, Any]]:
    held = _checked(held)
    deviations = held.get("deviations")
    has_unknown_noise = is_unknown(held.get("sigma")) or deviations is not None
    is_linear = stands_for_any(held.get("features"))
    shaping = {key: value for key, value in held.items() if not (key == "sigma" and is_unknown(value))}
    if has_unknown_noise or is_linear:
        shaping.setdefault("distribution", GaussianFamily.name)
    if deviations is not None:
        each = as_deviations(deviations)
        shaping = {"sigma": float(each.max())} | ({"n_arms": len(each)} if len(each) > 1 else {}) | shaping
    found = [
        _instance(question, noise, shape, shaping) for noise in _noises(shaping) for shape in _shapes(question, noise)
    ]
    if has_unknown_noise:
        found = with_unknown_variances(found, deviations)
    return as_linear_arms(found, held) if is_linear else found


def _checked(held: dict[str, Any]) -> dict[str, Any]:
    """Check the numbers that shape the instances, since no environment has seen them yet."""
    least = {"n_arms": 2 if stands_for_any(held.get("features")) else 1, "k": 1}
    whole = {key: checks.integer(key, held[key], low, _MOST_ARMS) for key, low in least.items() if key in held}
    for key in ("epsilon", "threshold", "sigma"):
        if key in held and not (key == "sigma" and is_unknown(held[key])):
            checks.number(key, held[key])
    return held | whole


def _on_shared_items(question: Question, held: dict[str, Any]) -> list[dict[str, Any]]:
    """Return tables for both targets. They get no budget, since the default is already the whole table."""
    if held.keys() & _ORIGINS:
        size = {} if "data" in held else {"n_items": N_ITEMS}
        tables = [size | {"delta": delta} | held for delta in _DELTAS]
    else:
        tables = hard_tables(question, held)
    return [table | {"target": held.get("target", target)} for target in (TABLE, POPULATION) for table in tables]


def _noises(held: dict[str, Any]) -> list[_Noise]:
    suits_bernoulli = held.get("sigma", 0.5) == 0.5
    wanted = held.get("distribution", None if suits_bernoulli else "gaussian")
    noises = [noise for noise in _NOISES if wanted in (None, noise.distribution)] or _NOISES[:1]
    return [
        noise._replace(sigma=held.get("sigma", noise.sigma), centre=held.get("threshold", noise.centre))
        for noise in noises
    ]


def _shapes(question: Question, noise: _Noise) -> Iterator[_Shape]:
    few = 1 if question.has_one_arm else 2
    yield _Shape(few, _TIE)
    yield _Shape(few, 0.1, layout="mirrored")
    yield _Shape(few, _TIE, epsilon=0.2)
    is_usual = noise.centre == 0.5 if FAMILIES[noise.distribution].is_binary else noise.sigma == 0.5
    if not is_usual:
        return
    yield _Shape(few, _TIE, delta=0.2, layout="mirrored")
    yield _Shape(few, _TIE, delta=0.01, layout="mirrored")
    yield _Shape(few, 0.02)
    if question.has_one_arm:
        return
    yield _Shape(3, _TIE, layout="outlier")
    yield _Shape(10, _TIE)
    yield _Shape(10, 0.2)
    yield _Shape(50, 0.5)
    yield _Shape(10, _TIE, epsilon=0.2)
    yield _Shape(10, 0.2, epsilon=0.2)
    yield _Shape(10, _TIE, epsilon=0.2, layout="lone")
    yield _Shape(40, _TIE, epsilon=0.4, layout="mirrored")
    yield _Shape(40, _TIE, epsilon=0.05, layout="lone")


def _instance(question: Question, noise: _Noise, shape: _Shape, held: dict[str, Any]) -> dict[str, Any]:
    is_binary = FAMILIES[noise.distribution].is_binary
    unit = min(noise.centre, 1 - noise.centre) if is_binary else noise.sigma
    epsilon = held.get("epsilon", shape.epsilon * unit)
    case = HardCase(
        n_arms=held.get("n_arms", shape.n_arms),
        centre=noise.centre,
        gap=epsilon + shape.gap * unit,
        epsilon=epsilon,
        unit=unit,
        layout=shape.layout,
    )
    own = question.hard_instance(case, held)
    arguments: dict[str, Any] = {"means": own.pop("means"), "distribution": noise.distribution}
    if is_binary:
        arguments["means"] = [min(max(mean, 0.0), 1.0) for mean in arguments["means"]]
    else:
        arguments["sigma"] = noise.sigma
    arguments |= own | {"delta": shape.delta}
    if epsilon:
        arguments["epsilon"] = epsilon
    return arguments


def with_unknown_variances(instances: list[Instance], deviations: Any) -> list[Instance]:
    """Hide sigma. Unless `deviations` are given, the first arm is in turn as noisy as the rest, less so and more."""
    found = []
    for place, instance in enumerate(instances):
        changed = dict(instance)
        if sigma := changed.pop("sigma", None):  # Only Gaussian arms have one.
            share = _FIRST_ARMS_SHARE[place % len(_FIRST_ARMS_SHARE)]
            varied = [share * sigma] + [sigma] * (len(instance["means"]) - 1)
            changed["deviations"] = varied if deviations is None else deviations
        found.append(changed)
    return found


def as_linear_arms(instances: list[Instance], held: Instance) -> list[Instance]:
    """Express the same means as the sum of a constant and one feature, and add the literature's instances."""
    found = []
    for instance in instances:
        changed = dict(instance)
        means = np.array(changed.pop("means"))
        idle = np.random.default_rng(0).standard_normal((len(means), _IDLE_FEATURES)).round(1)
        features = np.column_stack([np.ones(len(means)), (means - means[1]) / (means[0] - means[1]), idle])
        theta = [means[1], means[0] - means[1], *np.zeros(_IDLE_FEATURES)]
        found.append(changed | {"features": features.tolist(), "theta": np.array(theta).tolist()})
    if held.keys() & {"n_arms", "distribution"}:
        return found
    return found + [{"means": name, "sigma": 1.0} for name in _NAMED_LINEAR]
