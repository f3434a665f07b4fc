"""Fixtures for every test: the command line in this process, and third-party data where present."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

DATA = Path(os.environ.get("RELVAL_TEST_DATA", Path(__file__).parents[1] / "shared" / "data"))


def pytest_collection_modifyitems(items):
    for item in items:
        if "reference" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.reference)


def pytest_configure(config):
    """No test may touch the user's own record of trials."""
    home = tempfile.TemporaryDirectory()
    config.add_cleanup(home.cleanup)
    os.environ["RELVAL_HOME"] = home.name


@pytest.fixture(autouse=True)
def record(tmp_path_factory, monkeypatch):
    """An empty record of trials for each test."""
    monkeypatch.setenv("RELVAL_HOME", str(tmp_path_factory.mktemp("record")))


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party data, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("no third-party data; set RELVAL_TEST_DATA")
    return DATA


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in a scratch folder."""
    from relval.cli.app import run

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call
