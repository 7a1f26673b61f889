"""The manual's commands run, its links lead somewhere, and it names every config key."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from qpg_cli.config.schema import Config
from qpg_cli.config.validation import known_keys

ROOT = Path(__file__).parent.parent
PAGES = sorted((ROOT / "docs").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.manual
@pytest.mark.parametrize(
    ("page", "language"),
    [(page.name, kind) for page in PAGES for kind in ("sh", "python") if blocks(page, kind)],
)
def test_the_examples_run(page, language):
    script = "\n".join(blocks(ROOT / "docs" / page, language))
    program = ["bash", "-eu", "-c"] if language == "sh" else [sys.executable, "-c"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [*program, script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / file if file else page
        assert linked.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_config_key_is_in_the_reference():
    text, keys = (ROOT / "docs/configs.md").read_text("utf-8"), list(known_keys(Config))
    leaves = [key for key in keys if not any(other.startswith(f"{key}.") for other in keys)]
    assert [key for key in leaves if f"`{key}`" not in text] == []
