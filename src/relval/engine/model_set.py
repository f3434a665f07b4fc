"""Which models a run has."""

from dataclasses import dataclass
from typing import Any, Self

from relval.engine.study import Study
from relval.engine.tuning import Tuned, variants
from relval.engine.user_model import UserModel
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
        for given in settings.models:
            if not isinstance(given, str) or ".py" in given:
                user_model = UserModel.of(given)
                if user_model.name in chosen or user_model.name in study.models:
                    raise SettingsError(f"Two models are named {user_model.name!r}. Rename yours.")
                chosen[user_model.name] = user_model
            elif given == "all" or given in study.models:
                chosen |= dict.fromkeys(study.models if given == "all" else [given])
            else:
                raise SettingsError(f"There is no model {given!r}. {suggest(given, study.models)}")
        if not chosen:
            raise SettingsError("--models is empty. Name at least one, or all.")
        rivals = [name for name in chosen if name not in study.baselines] or list(chosen)
        headline = study.headline if study.headline in chosen else rivals[0]
        chosen |= dict.fromkeys(study.baselines)

        def build(name: str, settings: WalkForwardSettings) -> Model:
            user_model = chosen[name]
            return study.adapt(user_model, settings) if user_model else study.build(name, settings)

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
