"""The manual's commands and examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ibt_core import read_cloud, write_cloud
from ibt_core.cli.main import app, main
from ibt_core.synthetic import make_shape

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scans").mkdir()
    write_cloud("chair.ply", make_shape("chair", 2, 1000))
    for seed in range(3):
        write_cloud(f"scans/{seed}.ply", make_shape("chair", seed, 400))


def test_the_command_line_page(scans):
    (examples,) = blocks(ROOT / "docs" / "cli.md", "sh")
    for line in examples.splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    assert len(read_cloud("mine.ply").legends) == 2


def test_the_python_page(scans):
    names = {}
    for example in blocks(ROOT / "docs" / "python.md", "python"):
        exec(example, names)
    assert names["prediction"].category == "chair"
    assert set(names["own"]) == {3, 7}
    assert names["row"].sum() == pytest.approx(1)
    assert names["features"].shape == (2, 256, 128)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for line in re.findall(r"^ *ibt ([a-z]+ .*)$", text.replace("\\\n", ""), re.MULTILINE):
        app.parse_args(shlex.split(line, comments=True), exit_on_error=False)


def test_neither_the_library_nor_the_window_imports_torch():
    imports = (
        "import sys, ibt_core, ibt_app.ui.application; ibt_core.read_cloud; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", imports]).returncode == 0
