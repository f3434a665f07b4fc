"""What an entry of ``models`` stands for: a built-in model, a user's, or an ensemble of those."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from relval.engine.models.ensemble import UserEnsemble
from relval.engine.models.user_model import UserModel
from relval.errors import SettingsError
from relval.identity import parameters_hash
from relval.settings import Named, WalkForwardSettings

_NAMED = re.compile(r"([^=/\\]+)=(.+)")


@dataclass(frozen=True)
class Ensemble:
    """A weighted average of forecasting models, to give among a run's ``models``.

    Each fold chooses the weights on the last of its own days, and keeps only the members that lower
    the error there. On the command line it is written ``a+b``.

    Parameters
    ----------
    members : as ``models`` takes them: a list, or a dict by name. In pairs and stat-arb they must
        be regressors. In options and the auction they may also be built in, or have ``step``.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from relval import auction
    >>> blend = Ensemble({"line": "imbalance", "ridge": Ridge(1e4)})
    >>> auction.run(auction.simulate(days=20, assets=5), models={"blend": blend}).headline
    'blend'
    """

    members: Iterable[Any] | Mapping[str, Any]


def resolve_models(given: Any) -> list[tuple[str, str | UserModel]]:
    """Return each entry's name, with the name of a built-in model or a `UserModel`."""
    return [_resolved(each) for each in WalkForwardSettings.of(None, {"models": given}).models]


def _resolved(given: Any) -> tuple[str, str | UserModel]:
    name = None
    if _is_compound(given) and (match := _NAMED.fullmatch(given)):
        given = Named(match[1].strip(), match[2].strip())
    if isinstance(given, Named):
        name, given = given.name, given.value
        if not (isinstance(name, str) and name.strip()):
            raise SettingsError(f"A model's name must be text, not {name!r}.")
    if _is_compound(given) and "+" in given:
        given = Ensemble(given.split("+"))
    if isinstance(given, Ensemble):
        model: UserModel = _ensemble(name, given)
    elif isinstance(given, str) and ".py" not in given:
        return name or given, given
    else:
        model = UserModel.of(given)
    return name or model.name, replace(model, name=name or model.name)


def _is_compound(given: Any) -> bool:
    """Whether it is text in which ``=`` and ``+`` are operators, and not part of a file's path."""
    return isinstance(given, str) and not Path(given.rpartition(":")[0]).is_file()


def _ensemble(name: str | None, given: Ensemble) -> UserEnsemble:
    members: dict[str, str | UserModel] = {}
    for key, member in resolve_models(given.members):
        if key in members:
            raise SettingsError(
                f"Two members of an ensemble are named {key!r}. Give them as a dict by name."
            )
        if isinstance(member, UserEnsemble):
            raise SettingsError(f"{key} is an ensemble within another. List all the members once.")
        members[key] = member
    if len(members) < 2:
        raise SettingsError(f"An ensemble needs at least two members, and has {len(members)}.")
    name = name or "+".join(members)
    own = {key: each for key, each in members.items() if isinstance(each, UserModel)}
    code = members | {key: each.hash for key, each in own.items()}
    return UserEnsemble(
        name,
        members | {key: replace(each, name=f"{name}/{key}") for key, each in own.items()},
        parameters_hash(list(code.values())),
        parameters_hash([each.parameters for each in own.values()]),
    )
