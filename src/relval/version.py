"""The version of relval. The package's metadata is built from it."""

__version__ = "0.2.0"
