"""Agents' names as a reader wants them: "AH race, shrinking bonus" for the spec `ah-race,bonus=shrinking`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

from bandit_envs.agents.registry import AGENTS
from bandit_envs.inputs.specs import parse_spec

_ACRONYMS = "ah apt eb-tc eb-tci esah kn lil lucb ocba rage rucb sar sb3 sprt ttts ttucb ucb-e kl-lucb ah-lucb"
_SPELLINGS = {  # Any other name is written with spaces for its hyphens.
    **{name: name.upper() for name in _ACRONYMS.split()},
    "adaptive-ucb-e": "Adaptive UCB-E",
    "bayes-optimal": "Bayes-optimal",
    "best-challenger": "Best-Challenger",
    "chernoff-racing": "Chernoff-Racing",
    "exp-gap": "Exponential-gap elimination",
    "exp-gap-test": "Exponential-gap test",
    "karp-kleinberg": "Karp–Kleinberg",
    "kaufmann-koolen": "Kaufmann–Koolen",
    "kl-racing": "KL-Racing",
    "lil-lucb": "lil'LUCB",
    "lil-ucb": "lil'UCB",
    "lil-ucb-ls": "lil'UCB+LS",
    "lingape": "LinGapE",
    "optmai": "OptMAI",
    "student-top-two": "Student top-two",
    "t-race": "t-race",
    "top-two": "Top-two",
    "track-and-stop": "Track-and-Stop",
    "ugape": "UGapE",
    "xy-static": "XY-static",
}


def names_of(labels: Iterable[str]) -> dict[str, str]:
    """Return each label's name. Labels that would share a name keep their own."""
    names = {label: name_of(label) for label in labels}
    counts = Counter(names.values())
    return {label: name if counts[name] == 1 else label for label, name in names.items()}


def name_of(label: str) -> str:
    """Spell out a label that is a spec. Any other was chosen by the user, and stays."""
    try:
        agent, parameters = parse_spec(label)
    except ValueError:
        return label
    if agent in AGENTS:
        title = _title(agent)
    elif ".py:" in agent:
        title = agent.rpartition(":")[2]
    else:
        return label
    return ", ".join([title, *(_setting(key, value) for key, value in parameters.items())])


def _title(agent: str) -> str:
    first, *others = agent.split("-")
    return _SPELLINGS.get(agent) or " ".join([_SPELLINGS.get(first, first.capitalize()), *others])


def _setting(key: str, value: object) -> str:
    noun = key.replace("_", " ")
    if key == "path":
        return PurePath(str(value)).name
    if isinstance(value, bool):
        return noun if value else f"{noun} off"
    return f"{_SPELLINGS.get(value, value)} {noun}" if isinstance(value, str) else f"{noun} = {value}"
