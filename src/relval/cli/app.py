"""The tree of commands, and how errors become an exit status."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

from cyclopts import App, CycloptsError, Parameter

from relval.api.studies import STUDIES
from relval.cli import tools
from relval.cli.config import from_toml
from relval.errors import LeakError, RelvalError

app = App(
    name="relval",
    help="Relative-value research that cannot see the future: each result stands beside a simple "
    "baseline, after costs, with a plain verdict.\n\nTry: `relval demo`",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
)
for _name, _help in STUDIES.items():
    app.command(f"relval.cli.{_name}:app", name=_name, help=_help)
app.command("relval.cli.simulate:app", name="simulate", help="Make data whose truth is known.")
for _name in ("demo", "inspect", "predict", "audit", "runs", "combine"):
    app.command(getattr(tools, _name))
app.meta.suppress_keyboard_interrupt = False


@app.meta.default
def _launch(
    *tokens: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
    config: Annotated[Path | None, Parameter(help="A TOML file of settings. Flags win.")] = None,
) -> int | None:
    app.config = from_toml(config) if config else None
    return app(tokens)


def run(arguments: Sequence[str]) -> int:
    """Run a command; return 0 when done, 1 for a leak, 2 for bad input, 3 for not tested."""
    try:
        return app.meta(arguments) or 0
    except CycloptsError:  # already shown
        return 2
    except RelvalError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1 if isinstance(error, LeakError) else 2
    except MemoryError:
        print("Error: Out of memory. Try fewer --jobs, or less data.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. A run with finished folds can go on with --resume.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as head, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"Error: Can't use {error.filename or 'a file'}: {error.strerror}.", file=sys.stderr)
        return 2


def main() -> NoReturn:
    """The ``relval`` program."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.exit(run(sys.argv[1:]))
