"""The settings of the site that `make docs` builds. Its source is the repository's root, and its home is the README."""

import re

from pygments.lexers import PythonLexer, TextLexer

from bandit_envs import __version__

project = html_title = "bandit-envs"
author = copyright = "The bandit-envs contributors"
release = __version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/*.rst"]
exclude_patterns = [".*", "build", "results"]
html_theme = "furo"
html_copy_source = False
highlight_language = "text"
myst_heading_anchors = 4

# The options of most functions join their signatures and docstrings at import, so autodoc must import the code.
autodoc_default_options = {"members": True}
autodoc_member_order = "groupwise"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
default_role = "literal"
add_module_names = False
toc_object_entries_show_parents = "hide"


def add_sidebar(app, page, source):
    """Make the sidebar from the README's table of pages, so that no page has markup that GitHub cannot show."""
    if page != root_doc:
        return
    table = source[0].partition("\n## Manual\n")[2]
    for caption, rows in re.findall(r"^\| \*\*(.+?)\*\* \|(.*?)(?=^\| \*\*|\Z)", table, re.MULTILINE | re.DOTALL):
        pages = "\n".join(re.findall(r"\]\((.+?)\)", rows))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def is_bare_field(app, kind, name, member, skip, options):
    """Leave out a named tuple's fields, which the docstring of its class explains."""
    return True if (getattr(member, "__doc__", None) or "").startswith("Alias for field number") else None


def setup(app):
    app.connect("autodoc-skip-member", is_bare_field)
    app.add_lexer("csv", TextLexer)
    app.add_lexer("json", PythonLexer)  # A block names its file in a comment, which JSON's own lexer refuses.
    app.connect("source-read", add_sidebar)
