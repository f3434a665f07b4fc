"""The Python examples in the options pages run."""

import re
from pathlib import Path

import pytest

PAGES = sorted((Path(__file__).parents[2] / "docs").glob("options*.md"))
EXAMPLES = {
    f"{page.name}, {number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, capsys):
    exec(EXAMPLES[name], {"__name__": "example"})
    assert "assert " in EXAMPLES[name] or capsys.readouterr().out
