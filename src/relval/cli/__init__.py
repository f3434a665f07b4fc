"""The command line: flags in, tables out."""

from relval.cli.app import main

__all__ = ["main"]
