"""MkDocs hooks that add the pages at the repository's root to the site, with the README as home."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT_PAGES = ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")


def on_files(files, config):
    for name in ROOT_PAGES:
        text = Path(config.docs_dir).with_name(name).read_text(encoding="utf-8")
        files.append(File.generated(config, name, content=text.replace("](docs/", "](")))


def on_page_markdown(markdown, **_):
    return markdown.replace("](../../", "](../")
