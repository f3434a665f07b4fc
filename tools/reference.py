"""A MkDocs hook that makes the site's home page, changelog and reference.

The reference is written from the signatures and docstrings as Python shows them, in which each
setting is a keyword. Build the site with ``mkdocs build``, or read it with ``mkdocs serve``.
"""

import importlib
import inspect
import re
from pathlib import Path

from mkdocs.structure.files import File
from stubs import MODULES, spelled_type

from relval.settings import Settings

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    """Add the generated pages."""
    pages = {f"reference/{name}.md": module_page(name) for name in MODULES}
    readme = (ROOT / "README.md").read_text("utf-8")
    pages["index.md"] = readme.replace("](docs/", "](").replace("CHANGELOG.md", "changelog.md")
    pages["changelog.md"] = (ROOT / "CHANGELOG.md").read_text("utf-8").replace("](docs/", "](")
    for path, text in pages.items():
        files.append(File.generated(config, path, content=text))
    return files


def module_page(name):
    """Return the reference for one public module, as Markdown."""
    module = importlib.import_module(name)
    parts, settings = [f"# {name}", _markdown(inspect.getdoc(module))], []
    for key in module.__all__:
        value = getattr(module, key)
        if inspect.isfunction(value):
            parts += [f"## {key}", _function(value)]
        elif inspect.isclass(value) and issubclass(value, Settings):
            settings.append(f"- `{key}`: {inspect.getdoc(value).splitlines()[0]}")
        elif inspect.isclass(value):
            parts += [f"## {key}", _markdown(inspect.getdoc(value)), *_members(key, value)]
    if settings:
        parts += [
            "## Settings",
            "Each holds the keywords of a function above.",
            "\n".join(settings),
        ]
    return "\n\n".join(parts) + "\n"


def _members(name, kind):
    for key, member in vars(kind).items():
        if key.startswith("_"):
            continue
        if inspect.isfunction(member):
            yield from (f"### {name}.{key}", _function(member))
        elif isinstance(member, property):
            yield from (f"### {name}.{key}", _markdown(inspect.getdoc(member) or ""))


def _function(function):
    parameters = {
        key: each for key, each in inspect.signature(function).parameters.items() if key != "self"
    }
    leading = [key for key, each in parameters.items() if each.kind is not each.KEYWORD_ONLY]
    call = ", ".join([*leading, "..."] if len(leading) < len(parameters) else leading)
    return (
        f"`{function.__name__}({call})`\n\n{_markdown(inspect.getdoc(function) or '', parameters)}"
    )


def _markdown(doc, parameters=None):
    """Turn a NumPy docstring into Markdown, with a table for its parameters or attributes."""
    text, *sections = re.split(r"(?m)^(\w+)\n-{4,}\n", doc)
    parts = [_prose(text)]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title in ("Parameters", "Attributes"):
            parts.append(_table(body, parameters or {}))
        else:
            parts += [f"**{title}**", _prose(body)]
    return "\n\n".join(parts)


def _prose(text):
    return re.sub(
        r"(?ms)^>>> .*?(?=\n\n|\n?\Z)", lambda found: f"```pycon\n{found[0]}\n```", text.strip()
    )


def _table(body, parameters):
    rows = ["| Name | Type | Default | Meaning |", "|---|---|---|---|"]
    for entry in re.split(r"\n(?=\S)", body.strip()):
        names, _, meaning = " ".join(entry.split()).partition(" : ")
        kind = default = ""
        if each := parameters.get(names):
            kind = (
                ""
                if each.annotation is each.empty
                else f"`{spelled_type(each.annotation, set(), {})}`"
            )
            default = "" if each.default is each.empty else f"`{each.default!r}`"
        rows.append(f"| `{names}` | {kind} | {default} | {meaning} |")
    return "\n".join(rows)
