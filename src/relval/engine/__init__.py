"""The run of a study, from its data to a saved result. It knows studies only as a `Study`."""

from relval.engine.custom import Custom, CustomFit
from relval.engine.doubts import Doubt
from relval.engine.reopened import SavedRun, open_run
from relval.engine.rerun import audit_run
from relval.engine.result import Result, deliver
from relval.engine.runner import run_study
from relval.engine.saved import Saved
from relval.engine.study import DecisionTable, Latest, Outlook, Study, Walked
from relval.engine.trials import trial_notes, variant_key
from relval.engine.tuning import untuned
from relval.engine.usercode import blaming, code_hash, load_file, load_object

__all__ = [
    "Custom",
    "CustomFit",
    "DecisionTable",
    "Doubt",
    "Latest",
    "Outlook",
    "Result",
    "Saved",
    "SavedRun",
    "Study",
    "Walked",
    "audit_run",
    "blaming",
    "code_hash",
    "deliver",
    "load_file",
    "load_object",
    "open_run",
    "run_study",
    "trial_notes",
    "untuned",
    "variant_key",
]  # fmt: skip
