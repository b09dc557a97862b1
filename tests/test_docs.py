import re
import shlex
from pathlib import Path

import pytest

from mirquant.quantify.layout import KITS
from tests.cohorts import succeed
from tests.helpers import library, quantify, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_THE_OUTSIDE = re.compile("--scheduler|reference (download|add)|mirgenedb")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(sh|python)\n", page.read_text())],
    ids=lambda page: page.name,
)
def test_the_examples_run(page):
    quantify(write("sample.fastq.gz", library()), to="mirquant_out")
    write("study.csv", f"sample,fastq_1\nliver,{write('run_folder/a.fastq', library())}\n")
    ran = 0
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            if "polars" in code or "pandas" in code:
                pytest.importorskip(code.split()[1])
            exec(code, {})
            ran += 1
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("mirquant") and not NEEDS_THE_OUTSIDE.search(line):
                succeed(*shlex.split(line, comments=True)[1:])
                ran += 1
    assert ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        text = (page.parent / target if target else page).read_text()
        headings = [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", text, re.MULTILINE)
        ]
        assert not anchor or anchor in headings


def test_the_kit_table_is_the_codes():
    listed = re.findall(
        r"^\| `([\w.-]+)`[^|]*\| `(\S*insert\S*)` \|$", (ROOT / "docs/quantify.md").read_text(), re.MULTILINE
    )
    assert dict(listed) == {name: str(layout) for name, layout in KITS.items()}
