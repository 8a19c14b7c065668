"""The JSON in a store. It is checked as it is read, so damage is named there and not met later as a strange error."""

import json
from dataclasses import asdict
from sqlite3 import DatabaseError
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
)

from bandit_envs.evaluation.planning.plan import TRACKS
from bandit_envs.game.comparisons import ROUNDING
from bandit_envs.game.guarantee import Assumption, Guarantee, Kind
from bandit_envs.game.problem import Problem, problem_record
from bandit_envs.inputs import checks

Json = dict[str, Any]


class EntryKey(NamedTuple):
    """The labels of an entry, which is one agent on one problem."""

    problem: str
    agent: str


class Record(BaseModel):
    """A description that is stored as JSON. A field that is excluded from the JSON has a column of its own."""

    def to_json(self) -> str:
        # pydantic's own JSON would refuse the lone surrogates that stand for odd bytes in a file's name.
        return json.dumps(self.model_dump())

    @classmethod
    def checked(cls, values: Json, what: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))
            if first["type"] == "missing":
                raise DatabaseError(f"{what} has no {field}") from None
            raise DatabaseError(f"the {field} in {what} cannot be {first['input']!r:.50}") from None


def parsed(text: str, what: str) -> Json:
    try:
        values = json.loads(text)
    except (TypeError, ValueError):
        raise DatabaseError(f"{what} is no JSON") from None
    if not isinstance(values, dict):
        raise DatabaseError(f"{what} cannot be {values!r:.50}")
    return values


def _one_of(names: list[str]) -> AfterValidator:
    return AfterValidator(lambda name: checks.choice("name", name, names))


class RunRecord(Record):
    title: str
    seed: int
    suite: str | None
    track: Annotated[str, _one_of(list(TRACKS))] | None
    episodes: int | None = None  # It is set only where it overrides a suite's own number.
    checkpoints: list[int] = []
    shuffle: bool = True
    sweep: dict[str, list[tuple[Any, Any]]] = {}  # Outside a suite, this pairs each swept value's label with the value.
    references: bool = True
    version: str  # This is the release of the package.
    results_version: int = 2  # Runs merge only if this agrees, since it says how their episodes were measured.


def _problem_json(problem: Problem) -> Json:
    return asdict(problem) | problem_record(problem)


def _with_prices_as_array(stored: Any) -> Any:
    if not isinstance(stored, dict) or stored.get("prices") is None:
        return stored
    return stored | {"prices": np.atleast_1d(checks.floats("prices", stored["prices"], "numbers"))}


class ProblemRecord(Record):
    model_config = ConfigDict(arbitrary_types_allowed=True)  # A `Problem` holds arrays.

    env: str
    arguments: Json  # They are in the form that `repeat_command.typable` gives.
    problem: Annotated[Problem, BeforeValidator(_with_prices_as_array), PlainSerializer(_problem_json)]
    means: str | None  # This names the instance, if it has a name.
    reading: str  # This says what was read from a table.
    family: str  # The problems of one sweep share this name.
    swept: Json
    is_tied: bool
    has_fixed_arms: bool
    bound_caveat: str = ""  # This says why the lower bound is loose or absent.
    bound_by_rank: list[float] = []  # The lower bound gives an arm these pulls, in each bin of true rank.
    checkpoints: list[int] = []  # These are the run's checkpoints that lie within this budget.
    n_features: int = 0  # Only linear arms have any.
    rounding: float = ROUNDING  # An answer with no more regret than this is perfect.
    fingerprint: Json = Field(exclude=True)


class _GuaranteeRecord(BaseModel):
    text: str
    kind: Kind
    assumptions: list[Annotated[str, _one_of([each.name for each in Assumption])]]
    is_told_more: bool


def _guarantee_json(guarantee: Guarantee) -> Json:
    return {
        "text": str(guarantee),
        "kind": guarantee.kind.value,
        "assumptions": sorted(each.name for each in guarantee.assumptions),
        "is_told_more": guarantee.is_told_more,
    }


def _guarantee_from(value: object) -> Guarantee:
    if isinstance(value, Guarantee):
        return value
    record = _GuaranteeRecord.model_validate(value)
    assumptions = [Assumption[name] for name in record.assumptions]
    return Guarantee(record.text, record.kind, assumptions, record.is_told_more)


class FailureRecord(Record):
    episode: int
    message: str
    traceback: str


class EntryRecord(Record):
    spec: str | None  # It is None for an agent that was given as an object.
    guarantee: Annotated[Guarantee, PlainValidator(_guarantee_from), PlainSerializer(_guarantee_json)]
    claims_delta: bool
    is_built_in: bool
    is_reference: bool
    uses_past: bool = False  # The problem has a past, and the agent may steer by it.
    episodes: int  # This many are planned.
    code: str | None = None  # `fingerprint.of_code` names what played the episodes. None means that this is unknown.
    fingerprint: Json = Field(exclude=True)
    failure: FailureRecord | None = Field(default=None, exclude=True)
