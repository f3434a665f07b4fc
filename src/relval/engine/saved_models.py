"""What a run saves so that it can go on tomorrow."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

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
    """

    first: Any
    last: Any
    schedule: Schedule
    memory: Any
    model_states: Mapping[str, ModelState]
    unsaved: Mapping[str, str]

    @classmethod
    def of(
        cls, times: Any, schedule: Schedule, memory: Any, model_states: Mapping[str, ModelState]
    ) -> Self:
        """Keep the models that are made of JSON and arrays, and the reason for any other."""
        unsaved = {}
        for name, model_state in model_states.items():
            try:
                encode(model_state)
            except NotStorable as error:
                unsaved[name] = str(error)
        kept = {
            name: model_state for name, model_state in model_states.items() if name not in unsaved
        }
        return cls(
            first=times[0],
            last=times[-1],
            schedule=schedule,
            memory=memory,
            model_states=kept,
            unsaved=unsaved,
        )
