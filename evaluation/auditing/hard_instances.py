"""The instances on which stopping rules fail: near ties, two arms and many, low variance, large and small sigma."""

from collections.abc import Iterator
from typing import Any

from bandit_envs.questions import Question

_TIE = 1e-8  # in units of sigma: no budget resolves it, so the leader is as often wrong as right
_DELTAS = (0.2, 0.05, 0.01)
# The distribution, its sigma, and where the means lie.
_NOISES = (
    ("gaussian", 0.5, 0.0),
    ("gaussian", 20.0, 3.0),
    ("gaussian", 0.01, 0.5),
    ("bernoulli", 0.5, 0.5),
    ("bernoulli", 0.5, 0.03),
    ("bernoulli", 0.5, 0.97),
)


def hard_instances(question: Question, held: dict[str, Any]) -> list[dict[str, Any]]:
    """Each is the arguments of an environment. Those in `held` are never varied."""
    if held.keys() & {"means", "data", "arms"}:
        found = [{"delta": delta, "budget": 1000} | held for delta in _DELTAS]
    else:
        found = [{"budget": 1000} | each | held for each in _vary(question, held)]
    return list({repr(each): each for each in found}.values())


def _vary(question: Question, held: dict[str, Any]) -> Iterator[dict[str, Any]]:
    wanted = held.get("distribution", "gaussian" if held.get("sigma", 0.5) != 0.5 else None)
    for distribution, sigma, centre in [noise for noise in _NOISES if wanted in (None, noise[0])] or _NOISES[:1]:
        sigma, centre = held.get("sigma", sigma), held.get("threshold", centre)
        noise: dict[str, Any] = {
            "distribution": distribution,
            **({"sigma": sigma} if distribution == "gaussian" else {}),
        }
        unit = sigma if distribution == "gaussian" else min(centre, 1 - centre)
        usual = centre == 0.5 if distribution == "bernoulli" else sigma == 0.5
        for n_arms, gap, epsilon, delta, layout in _shapes(question, usual):
            n_arms, epsilon = held.get("n_arms", n_arms), held.get("epsilon", epsilon * unit)
            k = held.get("k", max(n_arms // 4, 1)) if question.name == "top_k" else 1
            n_arms = n_arms if "n_arms" in held else max(n_arms, 2 * k * (k > 1))
            means = _means(question, n_arms, k, centre, epsilon + gap * unit, layout, unit)
            if distribution == "bernoulli":
                means = [min(max(mean, 0.0), 1.0) for mean in means]
            extra = {"sign": {"threshold": centre}, "top_k": {"k": k}}.get(question.name, {})
            yield {"means": means, **noise, **extra, "delta": delta, **({"epsilon": epsilon} if epsilon else {})}


def _shapes(question: Question, usual_noise: bool) -> Iterator[tuple[int, float, float, float, str]]:
    """The number of arms; the gap beyond epsilon, and epsilon, in units of the noise; delta; the layout."""
    few = 1 if question.name == "sign" else 2
    yield few, _TIE, 0.0, 0.05, "level"
    yield few, 0.1, 0.0, 0.05, "mirrored"
    yield few, _TIE, 0.2, 0.05, "level"
    if usual_noise:
        yield from ((few, _TIE, 0.0, delta, "mirrored") for delta in _DELTAS if delta != 0.05)
        yield few, 0.02, 0.0, 0.05, "level"
    if usual_noise and few > 1:
        yield 3, _TIE, 0.0, 0.05, "outlier"
        yield from ((n_arms, gap, 0.0, 0.05, "level") for n_arms, gap in ((10, _TIE), (10, 0.2), (50, 0.5)))
        yield from ((10, gap, 0.2, 0.05, "level") for gap in (_TIE, 0.2))


def _means(question: Question, n_arms: int, k: int, centre: float, gap: float, layout: str, unit: float) -> list[float]:
    if question.name == "sign":
        return [centre - gap if layout == "mirrored" else centre + gap]
    if question.name == "ranking":
        return [centre + gap * (n_arms / 2 - place) for place in range(n_arms)]
    means = [centre + gap / 2] * k + [centre - gap / 2] * (n_arms - k)
    return [*means[:-1], centre - 10 * unit] if layout == "outlier" and n_arms > 2 else means
