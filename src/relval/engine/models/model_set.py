"""Which models a run has."""

from dataclasses import dataclass
from typing import Any, Self

from relval.engine.models.ensemble import EnsembleModel, UserEnsemble
from relval.engine.models.naming import resolve_models
from relval.engine.models.tuning import Tuned, variants
from relval.engine.models.user_model import UserModel
from relval.engine.study import Study
from relval.engine.user_code import code_files
from relval.errors import SettingsError, suggest
from relval.settings import WalkForwardSettings
from relval.walkforward import Model


@dataclass(frozen=True)
class ModelSet:
    """A run's models by name, the user's own among them, and the headline."""

    models: dict[str, Model]
    user_models: dict[str, UserModel]
    headline: str

    @classmethod
    def of(cls, study: Study[Any, Any], settings: WalkForwardSettings) -> Self:
        """Build the models that `settings` name, and the study's baselines.

        The headline is the study's own if it is among them, and otherwise the first one named.
        """
        chosen: dict[str, UserModel | None] = {}
        for name, given in resolve_models(settings.models):
            if isinstance(given, UserModel):
                if name in {*chosen, *study.models, *code_files(settings), "all"}:
                    raise SettingsError(
                        f"Two models are named {name!r}. Name yours, as in models={{'slow': "
                        "Ridge(10), 'fast': Ridge(1)} or --models slow=FILE.py:NAME."
                    )
                _check_members(study, given)
                chosen[name] = given
            elif given == "all":
                chosen |= dict.fromkeys(study.models)
            else:
                _check_built_in(study, given)
                if name != given:
                    raise SettingsError(f"{given} is built in, and can't be renamed {name!r}.")
                chosen[name] = None
        if not chosen:
            raise SettingsError("--models is empty. Name at least one, or all.")
        rivals = [name for name in chosen if name not in study.baselines] or list(chosen)
        headline = study.headline if study.headline in chosen else rivals[0]
        chosen |= dict.fromkeys(study.baselines)

        def build(name: str, settings: WalkForwardSettings) -> Model:
            return _built(study, chosen[name] or name, settings)

        options = variants(settings)
        models = {
            name: Tuned(
                study, {label: (each, build(name, each)) for label, each in options.items()}
            )
            if options
            else build(name, settings)
            for name in chosen
        }
        return cls(
            models,
            {name: user_model for name, user_model in chosen.items() if user_model},
            headline,
        )


def _built(study: Study[Any, Any], model: str | UserModel, settings: WalkForwardSettings) -> Model:
    if isinstance(model, str):
        return study.build(model, settings)
    if isinstance(model, UserEnsemble) and study.forecasts:
        members = {name: _built(study, each, settings) for name, each in model.model.items()}
        return EnsembleModel(members, study.forecasts, study.schedule(settings))
    return study.adapt(model, settings)


def _check_built_in(study: Study[Any, Any], name: str) -> None:
    if name not in study.models:
        raise SettingsError(f"There is no model {name!r}. {suggest(name, study.models)}")


def _check_members(study: Study[Any, Any], model: UserModel) -> None:
    for part in model.parts:
        if isinstance(part, str):
            _check_built_in(study, part)
    if isinstance(model, UserEnsemble) and not (study.forecasts or model.is_regressor):
        raise SettingsError(
            f"The members of {model.name} must all be regressors, with fit(X, y) and predict(X). "
            f"The other {study.name} models give positions, and no forecasts to average."
        )
