"""Generate the manual's pages that derive from the code. MkDocs loads this file as a hook."""

import re
from pathlib import Path
from textwrap import indent
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import wasserlearn
from wasserlearn.cli import build_parser

ROOT = Path(__file__).parents[1]

_SECTION_HEADER = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_PARAMETER_NAME = re.compile(r"^(\S.*?) : ", re.MULTILINE)


def _render_home_page() -> str:
    """Return the README, with its links made relative to docs/."""
    return (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")


def _render_command_reference() -> str:
    subparsers: Any = next(
        action.choices for action in build_parser()._actions if action.dest == "command"
    )
    sections = (
        f"## {name}\n\n```text\n{subparser.format_help()}```\n"
        for name, subparser in subparsers.items()
        if subparser.description
    )
    return "\n".join(["# Commands\n", *sections])


def _render_api_reference() -> str:
    """Return a mkdocstrings directive for each public name."""
    members = (getattr(wasserlearn, name) for name in sorted(wasserlearn.__all__))
    directives = (f"::: {member.__module__}.{member.__name__}\n\n" for member in members)
    return "# API\n\n" + "".join(directives)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the generated pages to the site."""
    pages = {
        "index.md": _render_home_page(),
        "commands.md": _render_command_reference(),
        "reference.md": _render_api_reference(),
    }
    for file_name, content in pages.items():
        files.append(File.generated(config, file_name, content=content))
    return files


class MarkdownSections(griffe.Extension):
    """Convert docstring sections to Markdown, which would otherwise join their lines."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if not obj.docstring:
            return
        markdown, *sections = _SECTION_HEADER.split(obj.docstring.value)
        for title, body in zip(sections[::2], sections[1::2], strict=True):
            if title == "Examples":
                body = indent(body, "    ")  # a code block
            else:
                body = _PARAMETER_NAME.sub(r"- `\1`: ", body)  # a bulleted list
            markdown += f"\n**{title}**\n\n{body}"
        obj.docstring.value = markdown
