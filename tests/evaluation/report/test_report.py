import base64
import csv
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import gymnasium as gym
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandit_envs.evaluation import evaluate
from bandit_envs.evaluation.report.files import write_csv
from bandit_envs.evaluation.report.tables import Cell, TextTable, as_latex, as_markdown, estimate
from bandit_envs.evaluation.text import number

AGENT = r"<script>alert(1)</script> $\frac{$ 50%_&"
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

# The report in a frame of each width, since a headless window has a least width of its own.
FRAMES = """<body><script>
for (const width of [1300, 360]) {
  const frame = Object.assign(document.createElement("iframe"), {src: "report.html", width});
  frame.onload = () => {
    const page = frame.contentDocument, drawn = [...page.images].filter(image => image.naturalWidth).length;
    const spills = page.documentElement.scrollWidth > width;
    document.body.append(`[${width}: spills ${spills}, drawn ${drawn}, scripts ${page.scripts.length}]`);
  };
  document.body.append(frame);
}
</script>"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    data = pd.DataFrame({"arm": ["=1+1<b>", "=1+1<b>", "b", "b"], "reward": [1, 1, 0, 1]})
    evaluate("BestArm-v0", {AGENT: "uniform,pulls=2", "@race": "ah-race"}, episodes=30, jobs=1, data=data, out=folder)
    return folder


def test_names_stay_text_in_the_page_and_its_plots(folder):
    page = (folder / "report.html").read_text()
    assert "<script>" not in page
    assert "answered =1+1&lt;b&gt;" in page
    plots = [ElementTree.fromstring(base64.b64decode(each)) for each in re.findall('base64,([^"]*)', page)]
    assert len(plots) == 4
    assert AGENT in "".join(plots[0].itertext())


@pytest.mark.usefixtures("blank_figures")
def test_no_control_character_reaches_a_page_or_a_rendering(tmp_path):
    name = "\x1b[31m\u202ered\x07"
    data = pd.DataFrame({"arm": [name, "b"], "reward": [1, 0]})
    evaluate("BestArm-v0", {name: "random"}, sweep={"data": {name: data}}, episodes=2, jobs=1, out=tmp_path)
    env = gym.make("BestArm-v0", data=data, render_mode="ansi")
    env.reset(seed=0)
    texts = [path.read_text() for path in tmp_path.iterdir() if path.suffix in (".html", ".md", ".tex")]
    assert len(texts) == 5
    assert [text for text in [*texts, env.render()] if "red" not in text or set(text) & set("\x1b\u202e\x07")] == []
    assert r"<b>\x1b[31m\u202ered\x07</b>" in (tmp_path / "report.html").read_text()


def test_names_stay_text_in_a_spreadsheet(folder):
    episodes = pd.read_csv(folder / "episodes.csv")
    assert (set(episodes["agent"]), set(episodes["answer"])) == ({AGENT, "'@race"}, {"'=1+1<b>", "b"})


def test_names_stay_text_in_latex_and_markdown():
    grid = TextTable("", ["a"], [[Cell(r"$x_1^2 \b{&}% |<i>" + "\n[a](b)")]])
    latex = r"\$x\_1\textasciicircum{}2 \textbackslash{}b\{\&\}\% \textbar{}\textless{}i\textgreater{} {[}a{]}(b) \\"
    assert latex in as_latex(grid).splitlines()
    assert as_markdown(grid).splitlines()[-1] == r"| \$x\_1^2 \\b{\&}% \|\<i\> [a\](b) |"


@pytest.mark.skipif(BROWSER is None, reason="there is no Chromium or Chrome on the PATH")
def test_a_browser_draws_the_page_wide_and_narrow(folder, tmp_path):
    (folder / "frames.html").write_text(FRAMES)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}"]
    shown = subprocess.run([*command, (folder / "frames.html").as_uri()], capture_output=True, text=True, timeout=120)
    for width in (1300, 360):
        assert f"[{width}: spills false, drawn 4, scripts 0]" in shown.stdout


@pytest.mark.parametrize(
    ("value", "other", "text"),
    [
        (12_000, 12_001, "12,000"),
        (12_000.25, 12_000.5, "12,000.2"),
        (120.4, 120.1, "120.4"),
        (1e12 + 1, 1e12, "1,000,000,000,001"),
        (1.04e-13, 1.01e-13, "1.04e-13"),
        (0.1 + 0.2, 0.3, "0.3"),
        (999.7, 5, "1,000"),
    ],
)
def test_digits_follow_the_values_beside_them(value, other, text):
    assert number(value, [other]) == text


@given(st.floats(-1e14, 1e14).filter(lambda value: abs(value) > 1e-200), st.floats(-13, 0))
@pytest.mark.slow
def test_different_values_never_print_alike(value, power):
    other = value * (1 + 10**power)
    assert number(value, [other]) != number(other, [value])


def test_an_estimate_has_the_digits_of_its_interval_and_no_more():
    narrow = {"risk": 120.04, "risk_low": 120.01, "risk_high": 120.07}
    assert str(estimate(narrow, "risk")) == "120.04 [120.01, 120.07]"
    wide = {"risk": 120.04, "risk_low": 110.3, "risk_high": 129.8}
    assert str(estimate(wide, "risk", column=[120.04, 120.3])) == "120 [110, 130]"


def test_a_runs_table_keeps_close_values_apart(cli):
    run = "run BestArm-v0 --means 10,0 --agent uniform,pulls=600000 --agent uniform,pulls=600001 --budget 1e7"
    assert {"1,200", "1,200.002"} <= set(cli(f"{run} --episodes 2 --jobs 1").out.split())


@given(st.lists(st.text("=+-@a \t\r\n,\"'", min_size=1), min_size=1, max_size=4))
def test_no_text_starts_a_row_or_a_formula(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    write_csv(path, pd.DataFrame({"name": names, "place": range(len(names))}))
    with path.open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert [row[1:] for row in rows] == [[str(place)] for place in range(len(names))]
    assert not any(row[0].lstrip().startswith(tuple("=+-@")) for row in rows)
    assert [row[0].strip("'").split() for row in rows] == [name.strip("'").split() for name in names]
