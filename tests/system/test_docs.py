"""The examples in the docs run, and their links lead somewhere."""

import json
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


@pytest.mark.parametrize(
    "name", ["leaks", "runs", "pairs", "options", "options-models", "statarb-signals"]
)
def test_the_python_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = blocks(ROOT / "docs" / f"{name}.md", "python")
    assert examples
    exec("\n".join(examples), {"__name__": "example"})


def test_a_users_model_in_each_study(cli):
    page = ROOT / "docs" / "own-models.md"
    [ensemble, code], [commands] = blocks(page, "python"), blocks(page, "sh")
    exec(ensemble, {"__name__": "example"})
    Path("mine.py").write_text(code)
    for line in filter(None, commands.splitlines()):
        words = shlex.split(line)[1:]
        if words[0] == "simulate":
            assert cli(*words).status == 0
        elif words[0] == "predict":
            assert cli(*words, "--json").json["rows"]
            assert "a run never holds" in cli(*words[:3]).err
        else:
            assert f"mine.py:{cli(*words, '--jobs', 1, '--json').json['headline']}" in words


def test_the_tutorial(cli):
    page = ROOT / "docs" / "tutorial.md"
    Path("holdings.csv").write_text(*blocks(page, "csv"))
    for line in "".join(blocks(page, "sh")).splitlines():
        outcome = cli(*shlex.split(line)[1:])
        assert outcome.status == 0, (line, outcome.err)
    first, second, noise = (
        json.loads(Path("runs", name, "summary.json").read_text())
        for name in ("first", "second", "noise")
    )
    assert (first["finding"], first["trials"] < second["trials"]) == ("edge", True)
    assert noise["finding"] != "edge"
    report = Path("runs/first/report.html").read_text("utf-8")
    pictures = re.search(r"(?s)\| Picture \|.*?\|\n(.*?)\n\n", page.read_text("utf-8"))[1]
    for cell in re.findall(r"(?m)^\| (.*?) \|", pictures):
        assert all(title in report for title in cell.split("; ")), cell
    exec(*blocks(page, "python"), {})


def test_the_files_that_the_architecture_names_exist():
    table = (
        (ROOT / "docs" / "architecture.md").read_text("utf-8").split("## Where")[1].split("##")[0]
    )
    names = re.findall(r"`(\w+/[\w./]*)`", table.partition("|---")[2])
    assert len(names) > 10
    assert [name for name in names if not (ROOT / "src" / "relval" / name).exists()] == []


def test_the_markets_commands(cli):
    [commands] = blocks(ROOT / "docs" / "market.md", "sh")
    simulated, traded = (cli(*shlex.split(line)[1:]) for line in commands.splitlines())
    assert simulated.status == 0 and "at a capital of 5,000,000" in " ".join(traded.out.split())


def test_combining_runs(cli):
    [commands] = blocks(ROOT / "docs" / "combine.md", "sh")
    outcomes = [cli(*shlex.split(line)[1:]) for line in commands.splitlines()]
    assert not any(each.status for each in outcomes) and "blend beats cash" in outcomes[-1].out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(
        r"\]\((?!http)([^)#\s]+)(?:#([\w-]+))?\)", page.read_text("utf-8")
    ):
        assert (page.parent / file).exists(), file
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", (page.parent / file).read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
