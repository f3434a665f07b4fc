"""What relval writes: run folders, saved models, tables, and the user's record of trials."""

from relval.store.codec import (
    NotStorable,
    decode,
    encode,
    instances,
    is_storable,
    read_model,
    storable,
    write_model,
)
from relval.store.estimators import is_estimator
from relval.store.folder import Workspace, workspace
from relval.store.manifest import listed_files
from relval.store.paths import resolved
from relval.store.summary import FORMAT, SUMMARY, finished_runs, read_summary, write_summary
from relval.store.tables import TableWriter, table_output, write_table

__all__ = [
    "FORMAT", "SUMMARY", "NotStorable", "TableWriter", "Workspace", "decode", "encode",
    "finished_runs", "instances", "is_estimator", "is_storable", "listed_files", "read_model",
    "read_summary", "resolved", "storable", "table_output", "workspace", "write_model",
    "write_summary", "write_table",
]  # fmt: skip
