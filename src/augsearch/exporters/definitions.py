"""The imports and definitions that an export may use, of which its file gets only those that it does."""

import ast
import builtins
import keyword
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from augsearch.errors import InputError

_WRITTEN_OUT = Path(__file__).with_name("written_out")
_PIPELINE_NAMES = re.compile(r"transform|view(_\d+)?|to_unit|MEAN|STD")


def written_out(*names: str) -> str:
    """Python kept as text: it is copied into exports, and never runs here."""
    return "\n".join((_WRITTEN_OUT / f"{name}.py.txt").read_text(encoding="utf-8") for name in names)


def shared_source() -> str:
    """What exports to every library draw on. DICOM is shown by the very code that shows it to training."""
    dicom = (Path(__file__).parents[1] / "dicom.py").read_text(encoding="utf-8")
    return "\n".join([written_out("shared"), dicom, written_out("dicom")])


class Definitions:
    """The top-level statements of `source` by the names that they bind. An `if` is a check that every file gets."""

    def __init__(self, source: str) -> None:
        self._lines = source.splitlines()
        nodes = ast.parse(source).body
        self._statements = {name: node for node in nodes for name in _bound_names(node)}
        self._checks = [node for node in nodes if isinstance(node, ast.If)]
        self._own: dict[tuple[str, str], str] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._statements

    def import_own(self, operation: str, module: str, name: str) -> str:
        """The name under which the file imports a user's function. It hides no other."""
        _check_importable(operation, module, name)
        if (module, name) not in self._own:
            alias = name
            while self._is_taken(alias):
                alias = f"own_{alias}"
            self._own[module, name] = alias
        return self._own[module, name]

    def preamble(self, body: str) -> str:
        """All that must stand above `body`: the imports, then the definitions in their own order."""
        needed = set()
        waiting = [name for tree in (ast.parse(body), *self._checks) for name in _names(tree)]
        while waiting:
            if (name := waiting.pop()) in self._statements and name not in needed:
                needed.add(name)
                waiting += _names(self._statements[name])
        nodes = dict.fromkeys(node for name, node in self._statements.items() if name in needed)
        imports = sorted(
            (_import_line(node, needed) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)),
            key=lambda line: (line.startswith("from "), line.lower()),
        )
        standard = [line for line in imports if re.split(r"[ .]", line)[1] in sys.stdlib_module_names]
        own = [
            f"from {module} import {name}" + ("" if alias == name else f" as {alias}")
            for (module, name), alias in sorted(self._own.items())
        ]
        groups = (standard, [line for line in imports if line not in standard], own)
        constants = [self._text(node) for node in nodes if isinstance(node, ast.Assign)]
        checks = [self._text(node) for node in self._checks]
        head = "\n\n".join("\n".join(group) for group in (*groups, checks, constants) if group)
        defined = [self._text(node) for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        return "\n\n\n".join([head, *defined]) + ("\n\n\n" if defined else "\n\n")

    def _is_taken(self, name: str) -> bool:
        is_bound = name in self._statements or name in self._own.values() or hasattr(builtins, name)
        return is_bound or _PIPELINE_NAMES.fullmatch(name) is not None

    def _text(self, node: ast.stmt) -> str:
        return "\n".join(self._lines[node.lineno - 1 : node.end_lineno])


def _bound_names(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name for alias in node.names]
    if isinstance(node, ast.Assign):
        return [name for target in node.targets for name in _names(target)]
    return [node.name] if isinstance(node, ast.FunctionDef | ast.ClassDef) else []


def _import_line(node: ast.Import | ast.ImportFrom, needed: set[str]) -> str:
    opening = "import" if isinstance(node, ast.Import) else f"from {node.module} import"
    used = (ast.unparse(alias) for alias in node.names if (alias.asname or alias.name) in needed)
    return f"{opening} {', '.join(used)}"


def _names(tree: ast.AST) -> Iterator[str]:
    return (node.id for node in ast.walk(tree) if isinstance(node, ast.Name))


def _check_importable(operation: str, module: str, name: str) -> None:
    if module == "__main__":
        cause = "it is defined in a script or a notebook"
    elif not _is_name(name):
        cause = f"{name!r} is no top-level function"
    elif not all(map(_is_name, module.split("."))):
        cause = f"an import statement cannot name its module, {module!r}"
    else:
        return
    raise InputError(
        f"An export imports the operation {operation!r} from its module, but {cause}. Define it with def at "
        "the top level of a file such as my_operations.py, and name that with --set operation_modules=my_operations.py."
    )


def _is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)
