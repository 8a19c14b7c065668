import pytest

from table_support import CLICKS, LENIENT, STRICT, WIDE, arms_of

pytestmark = STRICT


@pytest.mark.parametrize("names", [("3.1", "3.10"), ("007", "7"), ("1e3", "1000"), ("TRUE", "True"), ("NA", "null")])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("version,clicks,views / {},0,1 / {},1,1", CLICKS),
        ("clicks,views,version / 0,1,{} / 1,1,{}", CLICKS),
        (",version,score / 0,{},0 / 1,{},1", {}),
        ("version,first / {},0 / {},1", WIDE),
        ("{},{} / 0,1", {"arms_in_columns": True, "header_row": 1}),
    ],
)
@LENIENT
def test_names_stay_text(names, text, options, saved):
    assert arms_of(saved(text.format(*names)), **options) == {names[0]: (1, 0), names[1]: (1, 1)}


@pytest.mark.parametrize("separator", ["\t", ";", "|"])
def test_a_dot_that_may_group_thousands_needs_the_decimal_mark(separator, saved):
    path = saved("page,clicks,views / a,5,10.000 / b,2,20.000".replace(",", separator))
    with pytest.raises(ValueError, match=r"'10\.000' could be.*--decimal"):
        arms_of(path, **CLICKS)
    assert arms_of(path, decimal=",", **CLICKS) == {"a": (10_000, 0.0005), "b": (20_000, 0.0001)}
    assert arms_of(path, decimal=".", **CLICKS) == {"a": (10, 0.5), "b": (20, 0.1)}


def test_thousands_in_a_count_are_read_between_commas_too(saved):
    assert arms_of(saved('page,clicks,views / a,5,"10,000"'), **CLICKS) == {"a": (10_000, 0.0005)}
    assert arms_of(saved("page,clicks,views / a,5,10.000"), decimal=",", **CLICKS) == {"a": (10_000, 0.0005)}


def test_another_cell_may_prove_the_decimal_mark(saved):
    assert arms_of(saved("model\tscore / a\t1.234 / b\t0.567")) == {"a": (1, 1.234), "b": (1, 0.567)}


ARMS = {"a": (2, 0.5), "b": (1, 1)}


@pytest.mark.parametrize(("one", "zero"), [("pass", "fail"), ("Y", "N"), ("T", "F"), ("yes", "No"), ("100%", "0%")])
def test_words_for_success_and_failure_are_rewards(one, zero, saved):
    assert arms_of(saved(f"model,score / a,{one} / a,{zero} / b,{one}")) == ARMS
