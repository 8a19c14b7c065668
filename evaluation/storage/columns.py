"""The columns of an episode. The schema, the rows and their reading all follow from `Row`.

docs/stored-formats.md says what each means.
"""

from typing import Annotated, NamedTuple, get_type_hints

import numpy as np


class Column(NamedTuple):
    sql: str
    dtype: type | str | None  # in a DataFrame; None leaves it to pandas
    is_shown: bool = True  # in `Results.episodes`
    is_optional: bool = False  # then it is shown only if some episode has it
    is_amount: bool = False  # finite and not negative, or else the store is damaged
    since: int = 1  # the format's version that added it; episodes from before have NULL


ALLOCATION_DTYPE = "<f4"
CURVE_DTYPE = "<f8"


class Row(NamedTuple):
    """One episode. The fields with a default are a question's own measures of the answer."""

    episode: Annotated[int, Column("INTEGER NOT NULL", np.int64)]
    samples: Annotated[int, Column("INTEGER NOT NULL", np.int64, is_amount=True)]
    outcome: Annotated[str, Column("TEXT NOT NULL", None)]
    answer: Annotated[int | str | None, Column("", object)]  # with no type, SQLite keeps the name "7" as text
    regret: Annotated[float, Column("REAL NOT NULL", float, is_amount=True)]
    loss: Annotated[float, Column("REAL NOT NULL", float, is_amount=True)]
    max_pulls: Annotated[int, Column("INTEGER NOT NULL", np.int64)]
    allocation: Annotated[bytes | None, Column("BLOB", object, is_shown=False)]
    gap: Annotated[float | None, Column("REAL", float, is_optional=True)]
    h1: Annotated[float | None, Column("REAL", float, is_optional=True)]
    lower_bound: Annotated[float | None, Column("REAL", float, is_optional=True)]
    rounds: Annotated[int | None, Column("INTEGER", "Int64", is_optional=True, since=3)]
    curve: Annotated[bytes | None, Column("BLOB", object, is_shown=False, since=3)]
    precision: Annotated[float | None, Column("REAL", float, is_optional=True)] = None
    shortfall: Annotated[float | None, Column("REAL", float, is_optional=True)] = None


COLUMNS: dict[str, Column] = {
    name: hint.__metadata__[0] for name, hint in get_type_hints(Row, include_extras=True).items()
}
ANSWER_MEASURES = tuple(Row._field_defaults)
