import pytest

from table_support import SAVINGS, SHAPES, STRICT, arms_of, table_of

pytestmark = STRICT


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("saving", SAVINGS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(shape, saving, saved):
    text, options, expected = SHAPES[shape]
    assert arms_of(saved(SAVINGS[saving](text)), **options) == expected


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,0 / b,1 / a,1", {"arm_column": "1"}),
        ("a,1 / b,1 / a,0", {"arm_column": 1}),
        ("a,1,x / b,1,y / a,0,z", {"arm_column": "1", "reward_column": "2"}),
        ("1,2,x / 2,1,y / 1,0,z", {"arm_column": "1", "reward_column": "2"}),
        ("a,1,9 / b,2,3 / c,1,5", {"successes_column": "2", "trials_column": "3"}),
        ("ann,11,0 / bob,11,0 / ann,12,1 / bob,12,0", {"arm_column": "1", "gold": "11,0 / 12,1"}),
    ],
)
def test_a_columns_number_is_not_looked_for_among_the_data(text, options, saved):
    if "gold" in options:
        options = options | {"gold": saved(options["gold"], "gold.csv")}
    table = table_of(saved(text), **options)
    assert table.reading == table_of(saved(text), header_row=0, **options).reading
    assert f"in {text.count('/') + 1} rows" in table.reading


def test_columns_may_be_named_by_numbers(saved):
    assert arms_of(saved("film,1,2,3 / a,1,0,1"), count_columns="1=1,2=2,3=3") == {"a": (2, 2)}
    assert arms_of(saved("town,2023 / a,1 / b,3"), reward_column="2023") == {"a": (1, 1), "b": (1, 3)}


def test_a_first_row_that_could_be_data_is_not_dropped(saved):
    path = saved("a,Y / b,N / c,Y")
    with pytest.raises(ValueError, match="--header-row"):
        arms_of(path)
    assert list(arms_of(path, header_row=0)) == ["a", "b", "c"]
    assert arms_of(saved("a,pass / b,fail / a,fail")) == {"a": (2, 0.5), "b": (1, 0)}
    assert arms_of(saved("prompt,pass / a,1 / b,0")) == {"a": (1, 1), "b": (1, 0)}


ARMS = {"a": (2, 0.5), "b": (1, 1)}


@pytest.mark.parametrize("separator", [" ", "\t", ";"])
def test_what_r_writes_is_read(separator, saved):
    text = '"model","score"\n"1","a",1\n"2","a",0\n"3","b",1\n'
    assert arms_of(saved(text.replace(",", separator), "table.txt")) == ARMS
