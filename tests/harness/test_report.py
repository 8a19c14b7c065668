import base64
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest

from bandit_envs.evaluation import evaluate
from bandit_envs.evaluation.report.grids import Cell, Grid, as_latex, as_markdown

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


def test_names_stay_text_in_a_spreadsheet(folder):
    episodes = pd.read_csv(folder / "episodes.csv")
    assert (set(episodes["agent"]), set(episodes["answer"])) == ({AGENT, "'@race"}, {"'=1+1<b>", "b"})


def test_names_stay_text_in_latex_and_markdown():
    grid = Grid("", ["a"], [[Cell(r"$x_1^2 \b{&}% |<i>" + "\n[a](b)")]])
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
