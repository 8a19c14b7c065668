"""The names that people give their columns, and helpers for matching and quoting names.

A name is only ever evidence for a guess, which the reading then states.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any


def _with_ids(nouns: str) -> tuple[str, ...]:
    return tuple(noun + ending for noun in nouns.split() for ending in ("", "id"))


WORKERS = _with_ids("worker annotator rater user arm")
TASKS = _with_ids("task item question example")
ITEMS = (*TASKS, *_with_ids("doc problem instance user"), "sampleid", "promptid", "qid")
MATCHES = _with_ids("match game battle duel pair comparison round")
OCCASIONS = (*ITEMS, *MATCHES, *_with_ids("day date week fold run seed trial epoch"))
ARMS = _with_ids("arm model variant version group condition option worker agent config candidate name method system")
REWARDS = (
    *("reward", "score", "value", "result", "outcome", "response", "rating", "accuracy", "acc", "correct", "success"),
    *("loss", "cost", "error", "time", "latency", "revenue", "converted", "conversion", "click", "clicked", "bought"),
)
SUMS = ("total", "totals", "grandtotal", "subtotal", "sum")
AVERAGES = ("average", "avg", "mean")
TOTALS = (*SUMS, *AVERAGES, "overall", "all")
# These match the keywords of columns that say what a reward measures.
METRIC = re.compile(r"(eval|evaluation)?(metric|measure|measurement|scorer|kpi|filter)s?(name|type|key|id)?")
STATISTIC = re.compile(r"(stat|statistic|aggregate)s?(name|type)?|run(type|kind)")
UNIT = re.compile(r"(.*?)units?(?:name|ofmeasure|ofmeasurement)?")


def normalized(name: Any) -> str:
    """Return a column's name without the differences of case and spacing that people overlook."""
    return re.sub(r"[\s_]+", " ", str(name)).strip().casefold()


def keyword(name: str) -> str:
    """Return a name as the lists above spell it: in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]+", "", name).casefold()


def listed(given: Any) -> list[Any]:
    """Return the values of an argument that takes none, one or several."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def given_names(*names: Any) -> list[str]:
    """Return the names that some options give, each of which may give none or several."""
    return [str(name) for each in names for name in listed(each)]


def matching(given: Any, texts: Iterable[str]) -> dict[str, set[str]]:
    """Return the texts that each pattern matches. Commas separate patterns, unless the whole matches something."""
    texts = list(texts)

    def hits(pattern: str) -> set[str]:
        return {text for text in texts if text.strip() == pattern or fnmatchcase(text.strip(), pattern)}

    found: dict[str, set[str]] = {}
    for whole in map(str, listed(given)):
        parts = [whole] if "," not in whole or hits(whole.strip()) else whole.split(",")
        found |= {part.strip(): hits(part.strip()) for part in parts}
    return found


def quoted(names: Iterable[str], most: int = 12) -> str:
    """Quote names for a message, and abridge a long list in the middle."""
    shown = [repr(name[:60]) for name in names]
    if len(shown) > most:
        shown[most - 1 : -1] = [f"{len(shown) - most:,} more"]
    return ", ".join(shown)
