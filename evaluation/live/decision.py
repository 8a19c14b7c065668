"""Where a study stands."""

from dataclasses import dataclass
from typing import Any

from bandit_envs.evaluation.live.advice import listed
from bandit_envs.game.guarantee import Guarantee


@dataclass(frozen=True)
class Decision:
    """Where a study stands, as `find_best` and `Study.result` give it. `print` gives it in plain words.

    Attributes:
        outcome: "decided", "running", or "undecided" if the budget or the items ran out or the rewards refute sigma.
        answer: An arm's name or, with `k`, a list of names. None unless decided.
        leader: The same, going by the rewards so far.
        contenders: The arms that could still be best, the likeliest first.
        samples: The number of rewards paid for.
        counts: Each arm's number of rewards.
        means: Each arm's mean reward, or NaN if it has none. With items, it is over those that the arm has had.
        guarantee: What holds for this run, and what that assumes.
        note: Why there is no answer, or why other arms than the answer are still contenders.
        table_cells: With items, the cells of the whole table, of which `samples` were paid for. Otherwise None.
        target: With items, what the answer is about: "table", these items, or "population". Otherwise None.
        scope: The same, as a sentence.

    Example:
        >>> from bandit_envs.evaluation import find_best
        >>> decision = find_best({"a": lambda: 1.0, "b": lambda: 0.0}, bounds=(0, 1))
        >>> decision.outcome, decision.answer, decision.means
        ('decided', 'a', {'a': 1.0, 'b': 0.0})
    """

    outcome: str
    answer: Any
    leader: Any
    contenders: list[str]
    samples: int
    counts: dict[str, int]
    means: dict[str, float]
    guarantee: Guarantee
    note: str = ""
    table_cells: int | None = None
    target: str | None = None
    scope: str = ""

    def __str__(self) -> str:
        leaders = [self.leader] if isinstance(self.leader, str) else self.leader
        heading = "Answer" if self.outcome == "decided" else f"No answer ({self.outcome}). Leader"
        lines = [f"{heading}: {listed(leaders) if self.samples or self.answer else 'none yet'}.", self.scope]
        if len(self.contenders) > len(leaders):
            lines.append(f"Contenders: {listed(self.contenders)}.")
        lines += [self.note, self._cost(), f"Guarantee: {self.guarantee}."]
        return "\n".join(filter(None, lines))

    def _cost(self) -> str:
        if self.table_cells is None:
            return f"Rewards paid for: {self.samples:,}."
        share = 100 * self.samples / self.table_cells
        return f"Paid for {self.samples:,} of the table's {self.table_cells:,} cells ({share:.3g}%)."
