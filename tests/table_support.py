"""What the tests of tables share."""

import pytest

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.reader import read_table

STRICT = pytest.mark.filterwarnings("error::bandit_envs.TableWarning")
LENIENT = pytest.mark.usefixtures("recwarn")  # a second filter would not override a module's
LONG = {"arm_column": "model", "reward_column": "score"}
CLICKS = {"successes_column": "clicks", "trials_column": "views"}
WIDE = {"wide": True}

SHAPES = {  # the rows, the options, and each arm's count and mean
    "long": ("model,score\nNA,0.5\n007,0.25\nNA,1\nÜ,0.75", LONG, {"NA": (2, 0.75), "007": (1, 0.25), "Ü": (1, 0.75)}),
    "versions": ("model,score\n07,1\n7,0", LONG, {"07": (1, 1), "7": (1, 0)}),
    "truth": ("model,score\na,TRUE\na,FALSE\nb,TRUE", LONG, {"a": (2, 0.5), "b": (1, 1)}),
    "wide": ("model,one,two\na,0.5,1\nb,0.25,0", {"wide": True}, {"a": (2, 0.75), "b": (2, 0.125)}),
    "trials": (
        "page,clicks,views\na,20,1000\nb,0,50",
        {"successes_column": "clicks", "trials_column": "views"},
        {"a": (1000, 0.02), "b": (50, 0)},
    ),
    "votes": ("caption,good,bad\na,3,1\nb,0,2", {"count_columns": "good=3,bad=1"}, {"a": (4, 2.5), "b": (2, 1)}),
}


def _header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


SAVINGS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "semicolons": lambda text: text.replace(",", ";"),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n",
    "CR": lambda text: text.replace("\n", "\r"),
    "capitals": _header(str.upper),
    "spaces": _header(lambda row: " " + row.replace(",", " , ") + " "),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n") + "\n,\n\n",
    "title": lambda text: "Results of May\n\n" + text,
    "padded title": lambda text: "Results of May" + "," * text.partition("\n")[0].count(",") + "\n" + text,
    "empty last column": lambda text: text.replace("\n", ",\n") + ",",
    "quotes": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"') + '"',
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
}


def table_of(data, **options):
    return read_table(TableArguments(data=data, **options))


def arms_of(data, **options):
    """Each arm's count and mean. An arm without a reward has no mean."""
    table = table_of(data, **options)
    means = [round(mean, 12) if count else None for count, mean in zip(table.counts, table.means.tolist(), strict=True)]
    return dict(zip(table.names, zip(table.counts.tolist(), means, strict=True), strict=True))
