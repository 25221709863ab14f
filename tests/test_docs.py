"""Runs the manual's `python` and `sh` examples, page by page, and the examples in docstrings."""

import doctest
import os
import re
import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path

import pytest

from roomtone.audio_files import AudioWriter, read_audio
from roomtone.recordings import DEMO_CLIP

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)

# Each Python block runs in the namespace that the page's earlier ones left, and `sh` blocks take their turn.
RUNNER = """
import subprocess
names = {{"__name__": "__main__"}}
for language, line, code in {examples!r}:
    if language == "sh":
        subprocess.run(["bash", "-eo", "pipefail", "-c", code], check=True)
    else:
        exec(compile("\\n" * line + code, {page!r}, "exec"), names)
"""


def text_of(path):
    return path.read_text(encoding="utf-8")


def examples(page):
    text = text_of(page)
    fences = (fence for fence in FENCE.finditer(text) if fence[2] in ("python", "sh"))
    return [(fence[2], text.count("\n", 0, fence.start(3)), textwrap.dedent(fence[3])) for fence in fences]


def modules_with_examples():
    for tree in (ROOT / "edge", ROOT / "train", ROOT / "convert"):
        for path in sorted(tree.rglob("*.py")):
            if ">>> " in text_of(path):
                yield ".".join(path.relative_to(tree).with_suffix("").parts).removesuffix(".__init__")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    samples, rate = read_audio(DEMO_CLIP)
    with AudioWriter("recording.wav", rate) as writer:
        writer.write(samples)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, scratch, program):
    shell = "".join(code for language, _, code in examples(page) if language == "sh")
    for name in re.findall(r"\b(?:ffmpeg|sox|jq|mosquitto_\w+)\b", shell) + ["bash"] * bool(shell):
        program(name)
    script = RUNNER.format(examples=examples(page), page=str(page))
    done = subprocess.run(
        [sys.executable, "-c", script], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_docstring_examples(name, scratch):
    result = doctest.testmod(import_module(name), optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert result.attempted and not result.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", FENCE.sub("", text_of(page)))
    assert [target for target in targets if not (page.parent / target).exists()] == []
