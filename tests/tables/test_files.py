import warnings
from contextlib import nullcontext

import gymnasium as gym
import pandas as pd
import pytest

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables import sheet, sources
from bandit_envs.tables.reader import read_table
from bandit_envs.warning_types import TableWarning
from support import DATA, needs_data
from table_support import LENIENT, LONG, STRICT, arms_of, table_of

pytestmark = STRICT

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


def header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


SAVINGS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "semicolons": lambda text: text.replace(",", ";"),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n",
    "CR": lambda text: text.replace("\n", "\r"),
    "capitals": header(str.upper),
    "spaces": header(lambda row: " " + row.replace(",", " , ") + " "),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n") + "\n,\n\n",
    "title": lambda text: "Results of May\n\n" + text,
    "padded title": lambda text: "Results of May" + "," * text.partition("\n")[0].count(",") + "\n" + text,
    "empty last column": lambda text: text.replace("\n", ",\n") + ",",
    "quotes": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"') + '"',
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("saving", SAVINGS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(shape, saving, saved):
    text, options, expected = SHAPES[shape]
    assert arms_of(saved(SAVINGS[saving](text)), **options) == expected


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("format", ["frame", "jsonl", "parquet", "xlsx"])
def test_every_format_gives_the_same_arms(shape, format, saved, tmp_path):
    text, options, expected = SHAPES[shape]
    frame = pd.read_csv(saved(text), dtype={"model": str}, keep_default_na=False, na_values=[""])
    path = tmp_path / f"table.{format}"
    if format == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif format == "parquet":
        frame.to_parquet(path)
    elif format == "xlsx":
        frame.to_excel(path, index=False, startrow=2, startcol=1)
    assert arms_of(frame if format == "frame" else path, **options) == expected


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("headers", [True, False])
def test_crowd_labels_are_scored_against_the_gold(saving, headers, saved):
    labels = "task,worker,label\n" * headers + "1,7,1\n2,7,2\n1,8,2\n2,8,2"
    gold = "task,label\n" * headers + "1,1\n2,2\n1,1"
    data, gold = (saved(SAVINGS[saving](text), name) for text, name in ((labels, "labels.csv"), (gold, "gold.csv")))
    spaced_name = (saving, headers) == ("spaces", False)  # the spaces meant for a header surround the first worker
    with pytest.warns(match="'7' is also written with spaces") if spaced_name else nullcontext():
        assert arms_of(data, gold=gold) == {"7": (2, 1), "8": (2, 0.5)}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("model,score\na,1\n\nb,soon", LONG, "row 4, column 'score': 'soon' is no finite number"),
        ("model,score\na,1\nb,inf", LONG, "row 3, column 'score'"),
        ("model,score\na,1\n,0", LONG, "row 3.*name is missing"),
        ("model,scores\na,1", LONG, "did you mean 'scores'"),
        ("model,score,Score\na,1,0", {"arm_column": "model", "reward_column": "SCORE"}, "2 columns called"),
        ("model;score\na;1,234\nb;2,500", LONG, "--decimal"),
        ("model,score\na,1\nb,0,5", LONG, "row 3 has more cells"),
        ("x,y,z\na,1,0", {}, "--arm-column and --reward-column, from: x, y, z"),
        ("", LONG, "empty"),
        ("model,score\n", LONG, "no observations"),
        ("a,0.5,1\nb,0.25,1", {"wide": True}, "--header-row"),
        ("page,clicks,views\na,20,10", SHAPES["trials"][1], "20 successes cannot come from 10 trials"),
        ("page,clicks,views\na,-1,10", SHAPES["trials"][1], "row 2.*no count"),
        ("model,score\na,1", {"wide": True, "reward_column": "score"}, "different shapes"),
    ],
)
def test_a_fault_is_named_with_its_place_or_its_flag(text, options, message, saved):
    with pytest.raises(ValueError, match=message):
        arms_of(saved(text), **options)


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet", "table.jsonl"])
def test_a_file_that_is_not_what_its_name_says_is_refused(name, saved):
    with pytest.raises(ValueError, match=name):
        arms_of(saved("model,score\na,1", name), **LONG)


def test_a_flag_settles_what_is_ambiguous(saved):
    assert arms_of(saved("model;score\na;1,234"), decimal=",", **LONG) == {"a": (1, 1.234)}
    assert arms_of(saved("a,0.5,1\nb,0,1"), wide=True, header_row=0) == {"a": (2, 0.75), "b": (2, 0.5)}
    path = saved("model,score\né,1", encoding="cp1252")
    with pytest.raises(ValueError, match="--encoding"):
        arms_of(path, **LONG)
    assert arms_of(path, encoding="cp1252", **LONG) == {"é": (1, 1)}


@pytest.mark.parametrize(
    ("rows", "message", "arms"),
    [
        ("gpt 4,1\nGPT4,0", "differ only in case or spacing", ["gpt 4", "GPT4"]),
        ("é,1\ne\u0301.,0", "look alike", ["é", "e\u0301."]),
        ("a,1\na ,0", "spaces around it", ["a"]),
        ("a,1\nb,1\nTotal,2", "row 4 looks like a row of totals", ["a", "b"]),
        ("a,1\nb,\nb,0", "row 3 has no reward", ["a", "b"]),
    ],
)
def test_what_looks_wrong_gets_a_warning(rows, message, arms, saved):
    with pytest.warns(TableWarning, match=message):
        assert list(arms_of(saved("model,score\n" + rows), **LONG)) == arms


def test_a_label_that_is_never_gold_gets_a_warning(saved):
    with pytest.warns(TableWarning, match="count as wrong: 'yse'"):
        arms_of(saved("task,worker,label\n1,a,YES\n1,b,yse"), gold=saved("task,label\n1,yes", "gold.csv"))


def test_a_table_past_the_limits_is_refused(saved, monkeypatch):
    path = saved("model,score\na,1\nb,0\nc,1")
    monkeypatch.setattr(sheet, "MOST_ROWS", 2)
    with pytest.raises(ValueError, match="limit of 2 rows"):
        arms_of(path, **LONG)
    monkeypatch.setattr(sources, "LARGEST_FILE", 10)
    with pytest.raises(ValueError, match="larger than the limit"):
        arms_of(path, **LONG)


def test_minimize_makes_the_lowest_mean_the_best(saved):
    env = gym.make("BestArm-v0", data=saved("arm,reward\na,10\nb,2\nb,4"), minimize=True)
    env.reset(seed=0)
    assert env.step(2)[4]["regret"] == 7


def crowd(name):
    return f"crowd/{name}_crowd.txt", {"gold": DATA / f"crowd/{name}_truth.txt"}


VOTES = {"count_columns": "funny=3,somewhat_funny=2,unfunny=1"}
MODELS = {"arm_column": "model", "reward_column": "pass1"}


@needs_data
@LENIENT
@pytest.mark.parametrize(
    ("name", "options", "arms", "rewards", "best", "winner"),
    [
        (*crowd("rte"), 164, 8000, 1, "28"),
        (*crowd("dog"), 109, 8070, 1, None),
        ("captions/559_summary_RandomSamping.csv", VOTES, 138, 62_743, 1.5548, None),
        ("captions/512_summary_RoundRobin.csv", VOTES, 4399, 21_546, 2.4, None),
        ("captions/651_summary_KLUCB.csv", VOTES, 9250, 2_249_813, 1.7716, None),
        ("llm/humaneval+.jsonl", MODELS, 49, 8036, 0.7744, "claude-3-opus-20240229"),
        ("llm/humaneval_plus_wide.csv", {"wide": True}, 49, 8036, 0.7744, "claude-3-opus-20240229"),
        ("llm/lcb_codegen.jsonl", MODELS, 58, 23_200, 0.5128, "GPT-4O-2024-05-13"),
        ("ab/cookie_cats.csv", {"arm_column": "version", "reward_column": "retention_7"}, 2, 90_189, 0.1902, "gate_30"),
    ],
)
def test_real_files_load_as_they_are(name, options, arms, rewards, best, winner):
    table = table_of(DATA / name, **options)
    assert (len(table.names), table.counts.sum(), table.means.max()) == (arms, rewards, pytest.approx(best, abs=1e-4))
    assert winner is None or table.means[table.names.index(winner)] == table.means.max()


@pytest.mark.parametrize("last_row", ['1, "b, c"', "1, b", "1, 7", " NA,b", "1,  "])
def test_spaces_before_cells_far_down_a_large_file_are_skipped_as_in_a_small_one(saved, monkeypatch, last_row):
    path = saved("reward,arm\n" + "0.25,a\n0.75,b\n" * 80_000 + last_row)

    def outcome():
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                table = read_table(TableArguments(data=path))
        except ValueError as error:
            return str(error)
        return table.names, table.counts.tolist(), [str(each.message) for each in caught]

    expected = outcome()
    monkeypatch.setattr("bandit_envs.tables.formats._LARGE", 0)
    assert outcome() == expected
