"""A program that follows a release's manual keeps working. Each release has a folder here, which is never edited.

tests/product runs today's examples, so a frozen one runs here only once today's manual no longer holds its text.
"""

import json
from pathlib import Path

import pytest

from freezing import SURVEYS
from manual import examples_of, pages_in, run_blocks, statements_of
from public_names import EXAMPLES
from support import ROOT

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/names.json"))


def programs_of(page):
    """A page's examples build on one another, so they are one program. Those of the reference each stand alone."""
    examples = examples_of(page)
    return [[each] for each in examples] if page.name == "reference.md" else [examples]


def is_within(program, other):
    """Tell whether the other program has all of these blocks, in this order."""
    remaining = iter(other)
    return all(block in remaining for block in program)


def rewritten_programs(frozen_pages, todays_pages):
    already_run = [program for page in todays_pages for program in programs_of(page)]
    already_run += [[("python", statements_of(example))] for example in EXAMPLES.values()]
    for page in frozen_pages:
        for number, program in enumerate(programs_of(page)):
            if not any(is_within(program, other) for other in already_run):
                already_run.append(program)  # two releases may share it
                yield pytest.param(program, id=f"{page.parent.name}-{page.stem}-{number}")


FROZEN_PAGES = [page for release in RELEASES for page in sorted(release.glob("*.md"))]


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures", "few_figures", "one_core", "unsynced")
@pytest.mark.parametrize("program", list(rewritten_programs(FROZEN_PAGES, pages_in(ROOT))))
def test_an_example_that_was_rewritten_since_still_runs(program, cli, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(tmp_path)
    run_blocks(program, cli, capsys)


@pytest.mark.parametrize(
    ("todays_blocks", "is_run"),
    [
        (["x = 1", "print(x)"], False),
        (["x = 1", "y = 2", "print(x)"], False),
        (["x = 2", "print(x)"], True),
        (["print(x)", "x = 1"], True),
        (["x = 1"], True),
    ],
)
def test_a_page_is_run_whole_unless_todays_manual_holds_all_of_it(todays_blocks, is_run, tmp_path):
    frozen, today = tmp_path / "frozen.md", tmp_path / "today.md"
    for page, blocks in ((frozen, ["x = 1", "print(x)"]), (today, todays_blocks)):
        page.write_text("".join(f"```python\n{block}\n```\n" for block in blocks))
    programs = [each.values[0] for each in rewritten_programs([frozen], [today])]
    assert programs == [[("python", "x = 1\n"), ("python", "print(x)\n")]] * is_run


@pytest.mark.usefixtures("blank_figures", "few_figures")
@pytest.mark.parametrize("survey", SURVEYS, ids=lambda survey: survey.__name__)
def test_the_names_that_it_shows_still_exist(survey):
    today = survey()
    shown = [json.loads((release / "names.json").read_text())[survey.__name__] for release in RELEASES]
    pairs = [(owner, name) for record in shown for owner, names in record.items() for name in names]
    assert len(pairs) > 100
    assert [(owner, name) for owner, name in pairs if name not in today.get(owner, ())] == []
