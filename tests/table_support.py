"""What the tests of tables share."""

import pytest

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.reader import read_table

STRICT = pytest.mark.filterwarnings("error::bandit_envs.TableWarning")
LENIENT = pytest.mark.usefixtures("recwarn")  # a second filter would not override a module's
LONG = {"arm_column": "model", "reward_column": "score"}
CLICKS = {"successes_column": "clicks", "trials_column": "views"}


def table_of(data, **options):
    return read_table(TableArguments(data=data, **options))


def arms_of(data, **options):
    """Each arm's count and mean. An arm without a reward has no mean."""
    table = table_of(data, **options)
    means = [round(mean, 12) if count else None for count, mean in zip(table.counts, table.means.tolist(), strict=True)]
    return dict(zip(table.names, zip(table.counts.tolist(), means, strict=True), strict=True))
