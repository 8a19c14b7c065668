import base64
import html
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from bandit_envs.evaluation import Study, advise, find_above

HOSTILE = '<script>alert("$x$")</script>'
COUNTS = {"successes_column": "clicks", "trials_column": "views"}
CLICKS = pd.DataFrame({"arm": [HOSTILE, "old", "bad"], "clicks": [700, 500, 100], "views": 1000})


def headline_of(page):
    return html.unescape(re.search(r'class="verdict.*?>(.*?)</p>', page)[1])


def test_the_page_stands_alone_and_keeps_names_as_text(cli, tmp_path):
    pd.concat([CLICKS, pd.DataFrame({"arm": ["Total"], "clicks": 1300, "views": 3000})]).to_csv(
        "clicks.csv", index=False
    )
    run = cli(
        "advise clicks.csv --successes-column clicks --trials-column views --leave-out Total --control old --out a/b"
    )
    page = (tmp_path / "a/b/report.html").read_text()
    assert run.out.endswith("Report: a/b/report.html\n")
    assert headline_of(page) == f"No arm is better than {HOSTILE}. We can say so with 95% confidence."
    assert "<script" not in page
    assert "1 that matches --leave-out" in page
    assert "<li>arms are independent of one another;</li>" in page
    pictures = re.findall(r'(?:src|href)="(.*?)"', page)
    assert [each.split(",")[0] for each in pictures] == ["data:image/svg+xml;base64"] * 2
    assert HOSTILE[:25] in "".join(ElementTree.fromstring(base64.b64decode(pictures[0].split(",")[1])).itertext())


@pytest.mark.parametrize(
    ("table", "options", "headline"),
    [
        (CLICKS[1:].assign(clicks=[500, 490]), {}, "It is too early to say: old leads, but bad could still be better."),
        (CLICKS, {"k": 2, "epsilon": 0.01}, f"The top 2 are {HOSTILE}; old, to within 0.01 on average. We can"),
        (CLICKS, {"threshold": 0.9}, "No arm is above 0.9. We can say so with 95% confidence."),
        (CLICKS, {"threshold": 0.5}, "It is too early to say: so far, 1 can be put above 0.5 and 1 below, with 1 in"),
        (CLICKS, {"sigma": "unknown", "minimize": True}, "No arm is better than bad. We can say so with approx"),
        (CLICKS[:1], {}, "These data cannot settle the question."),
    ],
)
@pytest.mark.filterwarnings("ignore:there is only one arm")
def test_the_headline_fits_the_question(table, options, headline, tmp_path, monkeypatch):
    monkeypatch.setattr("bandit_envs.evaluation.verdict.page.charts_of", lambda advice: [])
    advise(table, out=tmp_path, **COUNTS, **options)
    assert headline_of((tmp_path / "report.html").read_text()).startswith(headline)


def test_thousands_of_arms_are_folded_away(tmp_path):
    clicks = np.random.default_rng(0).binomial(200, 0.5, 5000)
    advise(
        pd.DataFrame({"arm": [f"w{each}" for each in range(5000)], "clicks": clicks, "views": 200}),
        out=tmp_path,
        **COUNTS,
    )
    page = (tmp_path / "report.html").read_text()
    in_view, folded = page.split("<details>")
    assert (in_view.count("<tr>"), folded.count("<tr>")) == (26, 4976)
    assert "What to sample next" in in_view
    assert len(page) < 2e6


def test_a_study_without_rewards_has_a_page_which_replaces_only_advice(tmp_path):
    Study(["a", "b"], sigma="unknown", log=tmp_path / "log.csv")
    for _ in range(2):
        advise(tmp_path / "log.csv", control="a", out=tmp_path)
    assert "nothing has been observed yet" in (tmp_path / "report.html").read_text()
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ValueError, match="exists already, and is no advice"):
        advise(tmp_path / "log.csv", out=tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_notebook_shows_a_table():
    decision = find_above({HOSTILE: lambda: 1, "old": lambda: 0}, threshold=0.5, bounds=(0, 1))
    for shown in (advise(CLICKS, **COUNTS), decision, Study([HOSTILE, "old"], bounds=(0, 1)).result):
        table = shown._repr_html_()
        assert ">interval</th>" in table
        assert "<script" not in table
        assert HOSTILE in html.unescape(table)


def test_the_findings_give_the_lift_and_say_when_the_control_has_too_few_observations_for_it():
    def findings(views):
        table = pd.DataFrame({"arm": ["new", "old"], "clicks": [8000, views // 2], "views": [10_000, views]})
        advice = advise(table, successes_column="clicks", trials_column="views", control="old")
        assert advice.ruled_out == ["old"]
        return advice.differences["new"][0], str(advice)

    low, text = findings(10_000)
    assert f"minus that of the control, old: {low:.3f} to " in text
    assert "too few" not in text
    low, text = findings(34)
    assert low < 0
    assert "its 34 observations are too few" in text
