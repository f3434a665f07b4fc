"""Settings classes as a command's flags, in the groups that its help shows."""

import functools
import inspect
import time
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from cyclopts import Group, Parameter, Token

from relval.settings import BARS, PERCENT, Settings, WalkForwardSettings, describe, flag
from relval.settings.signature import Setting

MAIN, DATA, COSTS, MODEL, MACHINE = (
    Group(name, sort_key=place)
    for place, name in enumerate(("Main", "Data", "Costs", "Model", "Machine"), 1)
)
_GROUPS = {
    MAIN: """
        out start end models model capital pair holdings min_order accept days assets no_edge ohlcv
        json
    """,
    DATA: """
        layout column encoding date_order decimal sheet timezone file_option spot rate rate_unit
        date expiry underlying min_days exercise sectors shortable benchmark weights revealed
        history account signals signal_life universe bar bars_per_year min_traded
    """,
    COSTS: """
        fee_bps spread_bps impact participation borrow_rate financing_rate day_count fill
        price_limit market lot spread contract_fee multiplier
    """,
    MACHINE: "jobs cluster resume overwrite",
}
"""The group of each setting, which is the same in every command. Any other is the model's."""
_ALIASES = {"refit_every": "--refit", "method": "--weight-method"}
"""The flag that other commands have for the same idea."""

Prices = Annotated[
    Path, Parameter(help="Closes or whole bars: a file, or a folder of one for each ticker.")
]
Json = Annotated[bool, Parameter(help="Print JSON instead of a table.", group=MAIN)]


@dataclass(frozen=True, kw_only=True)
class TableOutput(Settings):
    """Where a command's table goes."""

    out: Path | None = None
    """Write the whole table to this .csv or .parquet file."""
    overwrite: bool = False
    """Replace that file, if relval wrote it."""
    json: bool = False
    """Print JSON instead of a table."""


def with_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Replace each parameter of a command that is a settings class by that class's flags.

    The flags' text goes to the class as it was typed, so Python, TOML and the command line all
    share one conversion and its errors.
    """
    own = inspect.signature(command)
    classes = {
        name: each.annotation
        for name, each in own.parameters.items()
        if inspect.isclass(each.annotation) and issubclass(each.annotation, Settings)
    }

    @functools.wraps(command)
    def wrapper(*arguments: Any, **given: Any) -> Any:
        for name, kind in classes.items():
            given[name] = kind(**{key: given.pop(key) for key in kind.names() & given.keys()})
        return command(*arguments, **given)

    parameters = [
        each
        for name, parameter in own.parameters.items()
        for each in (map(_parameter, describe(classes[name])) if name in classes else [parameter])
    ]
    del wrapper.__wrapped__
    vars(wrapper)["__signature__"] = own.replace(parameters=parameters)
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper


def with_folder[R: WalkForwardSettings](settings: R, study: str) -> R:
    """Give a run that has no ``--out`` a new folder under ``runs``, so that it isn't lost."""
    if settings.out is not None:
        return settings
    return replace(settings, out=Path("runs") / f"{study}-{time.strftime('%Y%m%d-%H%M%S')}")


def _parameter(setting: Setting) -> inspect.Parameter:
    name, shown = setting.name, _shown(setting.hint)
    group = next((group for group, names in _GROUPS.items() if name in names.split()), MODEL)
    alias = _ALIASES.get(name)
    if name == "refit" and shown is not Path:
        alias = "--refit-every"
    how = Parameter(
        flag(name),
        alias=alias,
        help=setting.meaning,
        group=MAIN if setting.is_required else group,
        allow_leading_hyphen=_takes_percent(setting.hint),  # -5% is no flag
        converter=None if shown is bool else _as_typed,
        show_default=_spelled
        if setting.default not in (None, (), False, inspect.Parameter.empty)
        else False,
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=setting.default,
        annotation=Annotated[shown, how],
    )


def _shown(hint: Any) -> Any:
    """The type that decides how many words a flag takes, and the choices that its help lists."""
    kind, args = get_origin(hint), get_args(hint)
    if kind is Annotated:
        return str if BARS in args else _shown(args[0])
    if kind in (Union, types.UnionType):
        first = _shown(args[0])
        return str if get_origin(first) is Literal and args[1] is not type(None) else first
    return hint


def _takes_percent(hint: Any) -> bool:
    return any(each is PERCENT or _takes_percent(each) for each in get_args(hint))


def _as_typed(hint: Any, tokens: Sequence[Token]) -> str | tuple[str, ...]:
    words = tuple(token.value for token in tokens)
    return words if get_origin(hint) is tuple else words[-1]


def _spelled(default: Any) -> str:
    """A default as it would be typed."""
    if isinstance(default, tuple):
        return ",".join(map(str, default))
    return f"{default:.12g}" if isinstance(default, float) else str(default)
