"""The manual stays short, and its links, anchors and source paths lead somewhere."""

import re

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FOLDERS = "config|display|docs|live|mmap_ring|scripts|symbols|tests"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def links(page):
    """Each is a file and an anchor, which may be empty."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def test_the_manual_has_at_most_15_pages_and_20000_words():
    assert len(PAGES[1:]) <= 15
    assert sum(len(page.read_text().split()) for page in PAGES[1:]) <= 20_000


def test_links_lead_to_a_file_and_a_heading():
    assert [f"{page.name}: {file.name}#{anchor}" for page in PAGES for file, anchor in links(page)
            if not file.exists() or anchor and anchor not in anchors(file)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links(PAGES[0])} == set()


def test_pages_that_other_files_name_exist():
    files = [ROOT / "Makefile", *(file for folder in FOLDERS.split("|")
                                  for file in (ROOT / folder).rglob("*")
                                  if file.is_file() and "__pycache__" not in file.parts)]
    named = {(file.name, page.decode()) for file in files
             for page in re.findall(rb"docs/[\w-]+\.md", file.read_bytes())}
    assert named
    assert [(file, page) for file, page in named if not (ROOT / page).exists()] == []


def test_source_paths_exist():
    """A part in capitals, as in tests/fuzz/NAME.c, stands for any."""
    paths = [(page.name, path.rstrip("./")) for page in PAGES
             for path in re.findall(rf"(?<![\w/.$-])(?:{FOLDERS})/[\w/.*-]*", page.read_text())]
    assert len(paths) > 20
    assert [(page, path) for page, path in paths
            if not any(ROOT.glob(re.sub(r"\*?[A-Z]{2,}\*?", "*", path)))] == []
