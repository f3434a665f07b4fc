"""A settings class as a function's keywords, so that each setting is declared once."""

import ast
import datetime as dt
import functools
import inspect
import itertools
import operator
import sys
import textwrap
import types
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import MISSING, dataclass, fields
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Union, get_args, get_origin

from relval.settings.base import (
    BARS,
    PERCENT,
    Assignments,
    Names,
    Settings,
    Table,
    Time,
    field_hints,
)

_SECTIONS = ("Returns", "Notes", "Examples")


@dataclass(frozen=True)
class Setting:
    """One field of a settings class. `default` is ``inspect.Parameter.empty`` if it has none."""

    name: str
    hint: Any
    default: Any
    meaning: str

    @property
    def is_required(self) -> bool:
        """Whether it has no default."""
        return self.default is inspect.Parameter.empty


def describe(settings: type[Settings]) -> list[Setting]:
    """Return a class's settings with their docstrings, its own first and then its bases'."""
    meanings: dict[str, str] = {}
    for base in settings.__mro__:
        for name, meaning in _field_docstrings(base.__module__).get(base.__name__, {}).items():
            meanings.setdefault(name, meaning)
    defaults, hints = {each.name: each.default for each in fields(settings)}, field_hints(settings)
    return [
        Setting(
            name,
            hints[name],
            inspect.Parameter.empty if defaults[name] is MISSING else defaults[name],
            meanings.get(name, ""),
        )
        for name in meanings | defaults
        if name in defaults
    ]


def with_settings[R](
    settings: type[Settings], *, lists: Sequence[str] = ()
) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """Give a function that takes ``settings`` each of those settings as a keyword.

    The keywords change the given ``settings``, or else the defaults. They show in the function's
    signature and its docstring.

    Parameters
    ----------
    lists : settings that may be given as lists. Such lists go to the function's ``**`` parameter.
    """

    def decorate(function: Callable[..., R]) -> Callable[..., R]:
        own = inspect.signature(function)
        named = [each for each in own.parameters.values() if each.kind is not each.VAR_KEYWORD]
        named = [
            each.replace(annotation=settings | None, default=None)
            if each.name == "settings"
            else each
            for each in named
        ]
        partial = own.replace(parameters=named)

        @functools.wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> R:
            mine = {name: keywords.pop(name) for name in partial.parameters if name in keywords}
            given = partial.bind(*arguments, **mine).arguments
            several = {name: keywords.pop(name) for name in lists if _is_list(keywords.get(name))}
            keywords |= {name: _least(values) for name, values in several.items() if len(values)}
            given["settings"] = settings.of(given.get("settings"), keywords)
            return function(**given, **several)

        described = describe(settings)
        extra = [
            inspect.Parameter(
                each.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None if each.is_required else each.default,  # `settings` may give it
                annotation=_accepted(
                    each.hint | None if each.is_required else each.hint, listed=each.name in lists
                ),
            )
            for each in described
        ]
        signature = own.replace(parameters=[*named, *extra])
        vars(wrapper).update(__signature__=signature, settings=settings)
        wrapper.__annotations__ = {
            name: each.annotation
            for name, each in signature.parameters.items()
            if each.annotation is not each.empty
        }
        wrapper.__annotations__["return"] = own.return_annotation
        wrapper.__doc__ = _documented(inspect.getdoc(function) or "", settings, described)
        return wrapper

    return decorate


def _least(values: Any) -> Any:
    """The value of a list that stands in the settings: the least number, or else the first."""
    return min(values) if all(isinstance(each, Real) for each in values) else next(iter(values))


def _is_list(value: Any) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str)


def _accepted(hint: Any, *, listed: bool = False) -> Any:
    """The types that a caller may give for a setting, which are wider than those that it holds."""
    kind, args = get_origin(hint), get_args(hint)
    special: dict[Any, Any] = {
        Names: str | int | dt.date | Sequence[object] | Mapping[str, object],
        Assignments: str | Sequence[str] | Mapping[str, object],
        Time: str | int | dt.date,
        Path: str | Path,
        Table: Sized,
    }
    if listed:
        return _accepted(hint) | Sequence[float]
    if hint in special:
        return special[hint]
    if kind in (Union, types.UnionType):
        members = [_accepted(arg) for arg in args]
        if Table in args and str in args:  # a number, or a file
            members[1:1] = [float, Path]
        return functools.reduce(operator.or_, members)
    if kind is Annotated:
        return _accepted(args[0]) | str if PERCENT in args or BARS in args else _accepted(args[0])
    if kind is tuple:
        item = _accepted(args[0])
        return item | types.GenericAlias(Sequence, item)
    return hint


def _documented(doc: str, settings: type[Settings], described: Sequence[Setting]) -> str:
    """Add the settings to the Parameters section of a NumPy docstring."""
    lines = [f"settings : a `{settings.__name__}` to start from. The keywords below change it."]
    for each in described:
        lines += textwrap.wrap(f"{each.name} : {each.meaning}", 92, subsequent_indent="    ")
    ends = [doc.index(head) for name in _SECTIONS if (head := f"\n\n{name}\n-") in doc]
    before, after = doc[: min(ends, default=len(doc))], doc[min(ends, default=len(doc)) :]
    if "\nParameters\n" not in before:
        before += "\n\nParameters\n----------"
    return "\n".join([before, *lines]) + after


@functools.cache
def _field_docstrings(module: str) -> dict[str, dict[str, str]]:
    """For each class in a module, the string below each field. Python itself keeps none."""
    file = getattr(sys.modules[module], "__file__", None)
    tree = ast.parse(Path(file).read_bytes() if file else "")
    return {
        node.name: {
            ast.unparse(field.target): " ".join(ast.literal_eval(below.value).split())
            for field, below in itertools.pairwise(node.body)
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
        }
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    }
