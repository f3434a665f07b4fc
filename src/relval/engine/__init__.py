"""The run of a study, from its data to a saved result. It knows studies only as a `Study`."""

from relval.engine.anomalies import Anomaly
from relval.engine.audit import audit_run
from relval.engine.models.ensemble import EnsembleFit, EnsembleModel, ForecastLayout
from relval.engine.models.naming import Ensemble
from relval.engine.models.saved_models import SavedModels
from relval.engine.models.tuning import untuned
from relval.engine.models.user_model import UserFit, UserModel
from relval.engine.result import Result, compute_and_save
from relval.engine.runner import run_study
from relval.engine.saved_run import SavedRun, open_run
from relval.engine.study import DecisionTable, PredictContext, Prediction, Study, WalkForwardOutput
from relval.engine.trials import trial_notes, variant_key
from relval.engine.user_code import code_hash, load_file, load_object, user_code_errors

__all__ = [
    "Anomaly",
    "DecisionTable",
    "Ensemble",
    "EnsembleFit",
    "EnsembleModel",
    "ForecastLayout",
    "PredictContext",
    "Prediction",
    "Result",
    "SavedModels",
    "SavedRun",
    "Study",
    "UserFit",
    "UserModel",
    "WalkForwardOutput",
    "audit_run",
    "code_hash",
    "compute_and_save",
    "load_file",
    "load_object",
    "open_run",
    "run_study",
    "trial_notes",
    "untuned",
    "user_code_errors",
    "variant_key",
]  # fmt: skip
