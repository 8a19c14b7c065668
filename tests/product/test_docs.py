"""The manual's examples run in order, a page at a time.

In the README, a block of text is what the example before it prints.
"""

import doctest
import re
import runpy
import sys

import pytest

from bandit_envs.agents.registry import AGENTS
from bandit_envs.evaluation import evaluate
from bandit_envs.inputs.arguments import KEYS
from manual import blocks_of, pages_in, run_blocks
from support import ROOT

PAGES = pages_in(ROOT)
pytestmark = pytest.mark.usefixtures("few_figures", "one_core", "unsynced")


def evaluate_briefly(*arguments, **options):
    return evaluate(*arguments, **options | {"episodes": 10})


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.name)
def test_examples_run(page, cli, registries, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(tmp_path)
    outputs = run_blocks(blocks_of(page), cli, capsys)
    for text, printed in outputs if page.name == "README.md" else ():
        shown = re.sub(r"(?<=model.zip: ).*", "...", text)  # the tests train for fewer steps
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", prose):
        target = page.parent / (file or page.name)
        assert target.is_file()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_agent_and_argument_is_documented():
    assert [name for name in AGENTS if f"`{name}`" not in (ROOT / "docs/agents.md").read_text()] == []
    manual = "".join(page.read_text() for page in PAGES)
    assert [key for key in KEYS if f"`{key}`" not in manual and f"--{key.replace('_', '-')}" not in manual] == []


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("demo.py", "results/demo/top-k/report.html"),
        ("torch_policy.py", " Agent "),
        ("paper.py", "| means=flat, delta=0.0001 | "),
        ("models_on_shared_items.py", "\nAnswer: model A."),
        ("ab_test.py", "no gate leads. You may stop"),
        ("fastest_command.py", "\nGuarantee: proved"),
        ("screen_workers.py", "\ndecided after"),
        ("judge_prompts.py", "\nGuarantee: proved"),
    ],
)
def test_example_scripts_run(script, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script, "20"])  # the updates of the one that trains, and the commands to time
    for package in ("bandit_envs", "bandit_envs.evaluation"):
        monkeypatch.setattr(f"{package}.evaluate", evaluate_briefly)
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    assert words in "\n" + capsys.readouterr().out
