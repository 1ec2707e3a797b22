"""Each page's snippets and commands, run in their order in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from docs import tables
from tck.cli import cli

from support import EXAMPLES, ROOT, require_node, write

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
NAMED = re.compile(r"(?:#|//) ([\w/.-]+\.\w+)\n")


def fences(page):
    return [(token.info, token.content) for token in MarkdownIt().parse(page.read_text()) if token.type == "fence"]


def is_runnable(language, text):
    """A snippet that starts with a file's name is saved under it. A fragment has no import."""
    return language == "sh" or NAMED.match(text) or (language == "python" and "import " in text)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(is_runnable(*f) for f in fences(page))], ids=lambda p: p.stem
)
def test_what_a_page_says_to_do_works(page, tmp_path):
    if "js_" in page.read_text():
        require_node(EXAMPLES / "javascript")
    (tmp_path / "examples").symlink_to(EXAMPLES)
    write(tmp_path / "reports/budget.toml", (ROOT / "reports/budget.toml").read_text())
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, text in (fence for fence in fences(page) if is_runnable(*fence)):
        if named := NAMED.match(text):
            write(tmp_path / named[1], text)
        if language == "sh" or (language == "python" and not named):
            command = ["bash", "-ec", text] if language == "sh" else [sys.executable, "-c", text]
            done = subprocess.run(
                command, cwd=tmp_path, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL
            )
            assert done.returncode == 0, f"{text}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_within_the_project_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_manual_has_every_command_and_its_generated_tables_are_up_to_date():
    commands = (ROOT / "docs/commands.md").read_text()
    assert [name for name in cli.list_commands(None) if f"`tck {name}" not in commands] == []
    assert [page.name for page, text in tables.pages().items() if page.read_text() != text] == [], "Run `make suite`."
