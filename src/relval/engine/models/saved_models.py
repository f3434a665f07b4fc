"""What a run saves so that it can go on tomorrow."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from relval.engine.models.user_model import UserModel
from relval.store import NotStorable, encode, storable
from relval.walkforward import ModelState, Schedule


@storable("saved", renamed={"carries": "model_states"})
@dataclass(frozen=True, kw_only=True)
class SavedModels:
    """A run's models after its last time.

    Attributes
    ----------
    first, last : the first and last time of the run's data.
    memory : what the study keeps in order to check new data.
    unsaved : why each of the models that are missing from `model_states` could not be saved.
    recipes : the user's unfitted models that hold no code of theirs, and so need no passing again.
    """

    first: Any
    last: Any
    schedule: Schedule
    memory: Any
    model_states: Mapping[str, ModelState]
    unsaved: Mapping[str, str]
    recipes: Mapping[str, UserModel] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        times: Any,
        schedule: Schedule,
        memory: Any,
        model_states: Mapping[str, ModelState],
        user_models: Mapping[str, UserModel],
    ) -> Self:
        """Keep the models that can be stored, and the reason for any other."""
        unsaved = {name: why for name, each in model_states.items() if (why := _obstacle(each))}
        return cls(
            first=times[0],
            last=times[-1],
            schedule=schedule,
            memory=memory,
            model_states={name: each for name, each in model_states.items() if name not in unsaved},
            unsaved=unsaved,
            recipes={name: each for name, each in user_models.items() if not _obstacle(each)},
        )


def _obstacle(value: Any) -> str | None:
    """Why something can't be stored, if it can't."""
    try:
        encode(value)
    except NotStorable as error:
        return str(error)
    return None
