"""Write the ``.pyi`` files through which editors and type checkers see the public interface.

    python tools/stubs.py

They are made from the functions' own signatures and docstrings, in which each setting is a keyword.
A test fails when one is out of date.
"""

import importlib
import inspect
import re
import textwrap
from pathlib import Path

MODULES = (
    "relval", "relval.pairs", "relval.statarb", "relval.options", "relval.auction",
    "relval.simulation.stocks",
)  # fmt: skip
_DOTTED = re.compile(r"\b((?:[a-z_]\w*\.)+)([A-Za-z]\w*)\b")


def stub(name):
    """Return the path and the text of one module's stub."""
    module, imports, definitions = importlib.import_module(name), set(), []
    exported = {each: getattr(module, each) for each in module.__all__}
    classes = {
        key: value for key, value in exported.items() if inspect.isclass(value) and _methods(value)
    }
    for key, value in exported.items():
        if inspect.ismodule(value):
            imports.add(f"from {name} import {key} as {key}")
        elif isinstance(value, str):
            definitions.append(f"{key}: str")
        elif key in classes:
            imports.add(f"from {value.__module__} import {key} as _{key}")
            methods = "\n".join(_definition(each, imports, classes) for each in _methods(value))
            body = f"{_docstring(value)}\n{methods}"
            definitions.append(f"class {key}(_{key}):\n{textwrap.indent(body, '    ')}")
        elif inspect.isfunction(value) and (
            hasattr(value, "settings") or _returns(value) in classes
        ):
            definitions.append(_definition(value, imports, classes))
        else:
            imports.add(f"from {value.__module__} import {key} as {key}")
    header = "# Written by tools/stubs.py from the settings classes. Don't edit it."
    text = "\n\n".join([header, "\n".join(sorted(imports)), *definitions])
    return Path(module.__file__).with_suffix(".pyi"), text + "\n"


def _methods(kind):
    return [
        each
        for each in vars(kind).values()
        if inspect.isfunction(each) and hasattr(each, "settings")
    ]


def _returns(function):
    return spelled_type(inspect.signature(function).return_annotation, set(), {})


def _docstring(value):
    return f'r"""{inspect.getdoc(value)}\n"""'


def spelled_type(annotation, imports, local):
    """Spell a type by its short names, and add their imports, unless they are `local`."""

    def short(found):
        if found[2] not in local:
            home = re.sub(r"^(polars|pathlib)\..*", r"\1", found[1][:-1])
            imports.add(f"from {home} import {found[2]}")
        return found[2]

    if isinstance(annotation, str):
        return annotation
    text = repr(annotation)
    if inspect.isclass(annotation) and "[" not in text:
        text = f"{annotation.__module__}.{annotation.__qualname__}".removeprefix("builtins.")
    return _DOTTED.sub(short, text)


def _definition(function, imports, local):
    signature, lines = inspect.signature(function), []
    for each in signature.parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in lines:
            lines.append("*")
        line = each.name
        if each.annotation is not each.empty:
            line += f": {spelled_type(each.annotation, imports, local)}"
        lines.append(line if each.default is each.empty else f"{line} = {each.default!r}")
    parameters = "".join(f"    {line},\n" for line in lines)
    returns = spelled_type(signature.return_annotation, imports, local)
    return (
        f"def {function.__name__}(\n{parameters}) -> "
        f"{returns}:\n{textwrap.indent(_docstring(function), '    ')}"
    )


if __name__ == "__main__":
    for name in MODULES:
        path, text = stub(name)
        path.write_text(text, "utf-8")
