"""Which column holds a table's periods, and the order in which they count."""

import datetime

import pandas as pd
import pytest

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.sampling import Sampling, read_sampled
from bandit_envs.tables.shapes import ArmCount
from bandit_envs.warning_types import TableWarning
from table_support import CLICKS, LONG, STRICT

pytestmark = STRICT


def read(data, period_column=None, **options):
    sampling = Sampling(ArmCount.SEVERAL, paired=None, can_pair=True, period_column=period_column, clip_to=None)
    return read_sampled(TableArguments(data=data, **options), sampling)


def means_by_period(data, **options):
    periods = read(data, **options).periods
    return None if periods is None else periods.means[periods.arms == 0].tolist()


def frame_with(**columns):
    """Its scores are 2, 3 and 1, so a column that is in that order of time sorts them."""
    return pd.DataFrame({"model": "a", "score": [2, 3, 1], **columns})


DATES = pd.to_datetime(["2026-01-13 23:59", "2026-02-01 00:00", "2025-12-31 09:30"])
WRITTEN = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d/%m/%Y",
    "%m/%d/%y",
    "%b %d, %Y",
    "%a, %d %B %Y",
    "%d-%b-%y",
]


@pytest.mark.parametrize("form", [*WRITTEN, "%Y-%m-%dT%H:%M:%S+02:00", "%m/%d/%Y %I:%M %p"])
def test_dates_are_found_under_any_name_and_count_by_value(form):
    assert means_by_period(frame_with(seen=DATES.strftime(form)), **LONG) == [1, 2, 3]


@pytest.mark.parametrize(
    "columns",
    [
        {"seen": DATES},
        {"seen": DATES.tz_localize("Asia/Tokyo")},
        {"seen": pd.Series(DATES, dtype="timestamp[us][pyarrow]")},
        {"seen": [datetime.date(2026, 1, day) for day in (2, 10, 1)]},
        {"Day": [9, 10, 2]},
        {"test_week": ["9", "10", "2"]},
        {"date": [20260113, 20260201, 20251231]},
        {"timestamp": [1.77e12, 1.78e12, 1.76e12]},
        {"day": [7, 1, 1], "week": [1, 2, 1]},
        {"weekday": ["Tue", "Sun", "Wed"], "date": DATES},
    ],
)
def test_typed_dates_and_named_numbers_count_by_value(columns):
    assert means_by_period(frame_with(**columns), **LONG) == [1, 2, 3]


def test_words_count_as_they_first_appear():
    assert means_by_period(frame_with(period=["pilot", "launch", "after"])) == [2, 3, 1]


@pytest.mark.parametrize(
    "moments", [["2026-01-02 08:00", "2026-01-02 23:00", "2026-01-01 23:00"], [1.8e9, 1.8e9 + 5, 1.7e9]]
)
def test_a_timestamp_counts_by_its_day(moments):
    assert means_by_period(frame_with(timestamp=moments)) == [1, 2.5]


@pytest.mark.parametrize(
    "columns",
    [
        {"days_active": [1, 2, 3]},
        {"retention_day_7": [1, 0, 1]},
        {"year": [2020, 2021, 2020]},
        {"build": ["1.2.10", "1.2.11", "1.3.10"]},
        {"bought_at": ["2026-01-01", None, None]},
    ],
)
def test_other_columns_are_no_periods(columns):
    assert means_by_period(frame_with(**columns), **LONG) is None


def test_the_user_may_name_the_column_or_ask_for_none():
    table = frame_with(day=[1, 2, 3], wave=[2, 3, 1])
    assert means_by_period(table, period_column=["wave"], **LONG) == [1, 2, 3]
    assert means_by_period(table, period_column=[], **LONG) is None


def test_the_days_themselves_may_be_the_arms(saved):
    table = read(saved("day,clicks,views / Mon,1,10 / Tue,2,10"), **CLICKS)
    assert (table.names, table.periods) == (["Mon", "Tue"], None)


def test_both_wide_shapes_have_periods(saved):
    assert means_by_period(saved("date,a,b / 2026-01-02,2,0 / 2026-01-01,1,0"), arms_in_columns=True) == [1, 2]
    assert means_by_period(saved("arm,2026-01-02,2026-01-01 / a,2,1 / b,0,0"), wide=True) == [1, 2]
    assert read(saved("month,year / 1,0 / 0,0"), arms_in_columns=True).names == ["month", "year"]


def test_periods_are_matched_across_files(saved):
    files = [saved("day,score / 2,1 / 1,0", "a.csv"), saved("day,score / 02,1 / 3,0", "b.csv")]
    assert read(files).periods.groups.tolist() == [0, 1, 1, 2]
    with pytest.raises(ValueError, match=r"c\.csv: it has no periods.*--period-column ''"):
        read([*files, saved("score / 1", "c.csv")])


def test_an_items_repeats_count_in_its_first_period():
    assert means_by_period(frame_with(day=[2, 3, 1], user=["x", "y", "y"]), item_column="user") == [2, 2]


def test_a_row_of_totals_has_no_period(saved):
    path = saved("day,page,clicks,views / 2026-01-01,a,1,10 / 2026-01-02,a,3,10 / Total,,4,20")
    with pytest.warns(TableWarning, match="row of totals"):
        assert means_by_period(path, **CLICKS) == [0.1, 0.3]


def test_doubts_get_a_warning():
    with pytest.warns(TableWarning, match="could begin with its day or its month.*the month first"):
        assert means_by_period(frame_with(day=["01/12/2026", "02/02/2026", "01/05/2026"])) == [1, 2, 3]
    with pytest.warns(TableWarning, match="'joined', 'left' hold dates"):
        assert means_by_period(frame_with(joined=DATES, left=DATES[::-1]), **LONG) == [1, 2, 3]


@pytest.mark.parametrize(
    ("days", "stated", "message"),
    [
        ([1, None, 2], None, "row 2, column 'day': the period is missing"),
        (["2026-01-01", "2026-01-02", "(other)"], None, r"row 3, column 'day': '\(other\)' is no date"),
        (["13/01/2026", "01/14/2026", "15/01/2026"], None, "'01/14/2026' is no date"),
        (["2026-02-27", "2026-02-28", "2026-02-30"], None, "'2026-02-30' is no date"),
        ([1, 2, 3], ["dya"], "did you mean 'day'"),
        ([1, 2, 3], ["model"], "a column of its own"),
    ],
)
def test_bad_periods_are_named(days, stated, message):
    with pytest.raises(ValueError, match=message):
        read(frame_with(day=days), stated, **LONG)
