"""Run folders and saved models."""

from relval.store.codec import NotStorable, decode, encode, read_model, storable, write_model
from relval.store.folder import (
    FORMAT,
    SUMMARY,
    Workspace,
    finished_runs,
    read_summary,
    workspace,
)

__all__ = [
    "FORMAT", "SUMMARY", "NotStorable", "Workspace", "decode", "encode", "finished_runs",
    "read_model", "read_summary", "storable", "workspace", "write_model",
]  # fmt: skip
