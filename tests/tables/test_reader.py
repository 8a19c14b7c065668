import gymnasium as gym
import pytest

from bandit_envs.tables import sheet, sources
from bandit_envs.warning_types import TableWarning
from support import DATA, needs_data
from table_support import LENIENT, LONG, SHAPES, STRICT, arms_of, table_of

pytestmark = STRICT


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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wide": True, "arms_in_columns": True}, "different shapes"),
        ({"columns": "score"}, "--columns goes with --wide"),
        ({"wide": True, "columns": "fold*"}, r"--columns 'fold\*' matches none of 'score'"),
        ({"wide": True, "item_column": "score"}, "--item-column does not go with --wide"),
        ({"item_column": "model", **LONG}, "--item-column needs a column of its own"),
        ({"missing_as": "none"}, "--missing-as must be a finite number"),
        ({"leave_out": "*"}, "no observations.*--leave-out"),
    ],
)
def test_flags_that_cannot_apply_are_refused(options, message, saved):
    with pytest.raises(ValueError, match=message):
        arms_of(saved("model,score / a,1 / b,0"), **options)
