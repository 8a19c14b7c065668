"""Reading and running the examples of a manual: today's, or the frozen copy of a release's."""

import doctest
import re
import sys
from pathlib import Path

_SHORTER = {
    "reproduce": " walks --quick",  # test_reproduce.py draws the other experiments
    "train": " --steps 1",
    "audit": " --seconds 0.2",
    "run best-arm-v1": " --episodes 1 --no-references",  # test_suites.py tries the suite's own agents
}
_TRAINING = re.compile(r"\.learn\(\d+_000\)")  # A training this long is left out, so the figures after it differ.
_SAVED = re.compile(r"# (\w+\.\w+)\n")


def pages_in(root):
    return [root / "README.md", *sorted((root / "docs").glob("*.md"))]


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def statements_of(session):
    return "".join(each.source for each in doctest.DocTestParser().get_examples(session))


def examples_of(page):
    """Return the blocks that do something, without any output. A session at the prompt becomes its statements."""
    examples = []
    for language, text in blocks_of(page):
        if language == "pycon":
            examples.append(("python", statements_of(text)))
        elif language == "python" or _SAVED.match(text) or _commands_in(language, text):
            examples.append((language, text))
    return examples


def run_blocks(blocks, cli, capsys):
    """Run blocks in the current folder, and return each block of text with what was printed before it.

    A block whose first line names a file is saved as that file.
    """
    names = {"__name__": "__main__"}
    printed = ""
    n_skipped = 0
    outputs = []
    try:
        for language, text in blocks:
            if saved := _SAVED.match(text):
                Path(saved[1]).write_text(text[saved.end() :])
            elif language == "python":
                shortened, n_skipped = _TRAINING.subn(".learn(0)", text)
                exec(shortened, names)
                printed = capsys.readouterr().out
            elif language == "text":
                outputs.append((re.sub(r"[ \d.]{2,}", "...", text) if n_skipped else text, printed))
            else:
                for line in _commands_in(language, text):
                    run = cli(line + "".join(more for start, more in _SHORTER.items() if line.startswith(start)))
                    assert run.status == 0, run.err
                    printed, n_skipped = run.out, 0
    finally:
        sys.modules.pop("agents", None)
    return outputs


def _commands_in(language, text):
    """A command that needs a scheduler is left to test_cluster.py, which starts one."""
    if language == "text" or "--scheduler" in text:
        return []
    return re.findall(r"^bandit-envs (.*)", text.replace("\\\n", ""), re.MULTILINE)
