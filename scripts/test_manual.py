"""The manual's links lead somewhere, and its code and settings are not forgotten."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "bench/README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    def test_links_lead_to_files_and_headings(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_the_readme_lists_every_page(self):
        readme = (ROOT / "README.md").read_text()
        for page in ROOT.glob("docs/*.md"):
            self.assertTrue(f"(docs/{page.name})" in readme, page.name)

    def test_every_page_with_rust_is_compiled(self):
        sources = [ROOT / "tests/src/manual.rs", *ROOT.glob("mpi/src/*.rs")]
        included = "".join(source.read_text() for source in sources)
        for page in PAGES:
            if "```rust" in page.read_text():
                self.assertTrue(f'/{page.name}")' in included, page.name)

    def test_every_setting_is_listed(self):
        code = "".join(source.read_text() for source in ROOT.glob("runtime/src/**/*.rs"))
        listed = (ROOT / "docs/settings.md").read_text()
        names = set(re.findall(r'"(POLYKERN_[A-Z_]+)"', code))
        self.assertIn("POLYKERN_BACKEND", names)
        for name in names:
            self.assertTrue(f"`{name}`" in listed, name)
