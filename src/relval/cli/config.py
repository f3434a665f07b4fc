"""``--config``: settings from a TOML file."""

import json
from pathlib import Path
from typing import Any

from cyclopts.config import Dict

from relval.settings.common import read_toml


def from_toml(path: Path) -> Dict:
    """Read top-level keys named like the flags, with hyphens or underscores."""
    values = read_toml(path, "--config")
    if isinstance(values.get("layout"), dict):
        values["layout"] = json.dumps(values["layout"], ensure_ascii=False, default=str)
    flags = {key.replace("_", "-"): _tokens(value) for key, value in values.items()}
    return Dict(flags, use_commands_as_keys=False, source=str(path))


def _tokens(value: Any) -> Any:
    """A value as it would be typed: a table becomes ``name=a,b``, and a date its text."""
    if isinstance(value, dict):
        lists = {name: item if isinstance(item, list) else [item] for name, item in value.items()}
        return [f"{name}={','.join(map(str, items))}" for name, items in lists.items()]
    return [str(item) for item in value] if isinstance(value, list) else str(value)
