"""Time everything that users call, and print one table with the widest gap to a target first.

`python benchmarks/survey.py kl-lucb "small"` times only the rows whose names have all of these words. The whole survey
takes some minutes. To add a row, declare a `Row` in one of the `SECTIONS`.
"""

import argparse
import math
import sys
from collections.abc import Iterator
from typing import NamedTuple

import survey_agents
import survey_envs
import survey_live
from bandit_envs.jit.entries import LazyEntry
from timing import Figure, Row, compare

SECTIONS = (survey_agents.rows, survey_envs.rows, survey_live.rows)


class Result(NamedTuple):
    row: Row
    microseconds: float
    ratio: float
    refusal: str = ""

    @property
    def gap(self) -> float:
        """How many times too slow the work is. Up to 1, it meets its target."""
        if self.refusal:
            return math.inf
        return self.ratio / self.row.target if self.row.at_most else self.row.target / self.ratio


def survey(words: list[str], repeats: int) -> list[Result]:
    LazyEntry.patience_seconds = 0  # Every figure is with compiled code at hand.
    rows = [row for section in SECTIONS for row in section() if all(word in row.name for word in words)]
    results = []
    for place, row in enumerate(rows, 1):
        print(f"{place} of {len(rows)}: {row.name}", file=sys.stderr, flush=True)
        try:
            rate, ratio = compare(row.work(), row.yardstick(), repeats)
        except ValueError as error:  # A new agent may need an input of its own, which must not hide the other rows.
            results.append(Result(row, math.nan, math.nan, str(error)))
        else:
            results.append(Result(row, 1e6 / rate, 1 / ratio if row.at_most else ratio))
    return sorted(results, key=lambda result: -result.gap)


def figures() -> Iterator[Figure]:
    for row, microseconds, ratio, refusal in survey([], repeats=3):
        yield Figure(row.name, ratio, row.target, row.at_most, f" ({refusal or f'{_rounded(microseconds)} µs'})")


def _rounded(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="what a row's name must contain")
    parser.add_argument("--repeats", type=int, default=3, help="the timings of each row, of which the median counts")
    results = survey(**vars(parser.parse_args()))
    if not results:
        parser.error("no row's name has all of these words")
    print("| Work | Microseconds each | Ratio | Target | Gap |\n|---|---|---|---|---|")
    for result in results:
        row = result.row
        target = f"{'≤' if row.at_most else '≥'} {row.target:g}"
        time = result.refusal or _rounded(result.microseconds)
        print(f"| {row.name} | {time} | {_rounded(result.ratio)} | {target} | {result.gap:.2g} |")
    return int(results[0].gap > 1)


if __name__ == "__main__":
    sys.exit(main())
