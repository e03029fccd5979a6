"""The imports and definitions that an export may use, of which its file gets only those that it does."""

import ast
import builtins
import functools
import itertools
import keyword
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from augsearch.errors import InputError
from augsearch.policy.operations import operation as record_of

_PACKAGE = Path(__file__).parents[1]
# Every export draws on these. `dicom` and `process_rank` are the very code that augsearch runs.
_SHARED = ("exporters/templates/arrays", "dicom", "exporters/templates/dicom_files", "process_rank")
_PIPELINE_NAMES = re.compile(
    r"transform|view(_\d+)?|to_unit|MEAN|STD|HEADS|PIXELS|QUEUE|TEMPERATURE|TEACHER_MOMENTUM|[A-Z]+_WIDTH"
)


class Definitions:
    """The top-level statements of the shared files and of `templates`, by the names that they bind.

    An `if` is a check that every export gets. The templates of the `loss` give `Learner`, below the pipeline.
    """

    def __init__(self, templates: Iterable[str], loss: Iterable[str] = ()) -> None:
        above = _read((*_SHARED, *(f"exporters/templates/{name}" for name in templates)))
        source = above + _read(f"exporters/templates/{name}" for name in loss)
        self._lines, self._lines_above = source.splitlines(), len(above.splitlines())
        nodes = _parsed(source)
        self._imports = {name: parts for node in nodes for name, *parts in _imported(node)}
        self._statements = {name: node for node in nodes for name in _defined(node)}
        self._checks = [node for node in nodes if isinstance(node, ast.If)]
        self._own: dict[tuple[str, str], str] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._statements or name in self._imports

    def import_own(self, operation: str, module: str, name: str) -> str:
        """A user's function, under a name that hides no other.

        If masks must follow it and the library's templates define the marker `geometric`, it is marked.
        """
        _check_importable(operation, module, name)
        if (module, name) not in self._own:
            alias, taken = name, {*self._own.values(), *dir(builtins)}
            while alias in self or alias in taken or _PIPELINE_NAMES.fullmatch(alias):
                alias = f"own_{alias}"
            self._own[module, name] = alias
        alias = self._own[module, name]
        return f"geometric({alias})" if record_of(operation).geometric and "geometric" in self else alias

    def around(self, body: str) -> str:
        """The imports, the definitions that `body` needs in their own order, `body`, and those of the loss."""
        needed: set[str] = set()
        found = _names(ast.parse(body), *self._checks) | {"Learner"}
        while new := found - needed:
            needed |= new
            found = _names(*(self._statements[name] for name in new if name in self._statements))
        nodes = sorted((n for name, n in self._statements.items() if name in needed), key=lambda n: n.lineno)
        imports = _import_lines(parts for name, parts in self._imports.items() if name in needed)
        standard = [line for line in imports if re.split(r"[ .]", line)[1] in sys.stdlib_module_names]
        own = [
            f"from {module} import {name}" + ("" if alias == name else f" as {alias}")
            for (module, name), alias in sorted(self._own.items())
        ]
        groups = (standard, [line for line in imports if line not in standard], own)
        constants = [self._text(node) for node in nodes if isinstance(node, ast.Assign)]
        checks = [self._text(node) for node in self._checks]
        head = "\n\n".join("\n".join(group) for group in (*groups, checks, constants) if group)
        defined = [node for node in nodes if not isinstance(node, ast.Assign)]
        above = [self._text(node) for node in defined if node.lineno <= self._lines_above]
        below = [self._text(node) for node in defined if node.lineno > self._lines_above]
        return "\n\n\n".join([head, *above, body.rstrip("\n"), *below]) + "\n"

    def _text(self, node: ast.stmt) -> str:
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        return "\n".join(self._lines[first - 1 : node.end_lineno])


def _read(names: Iterable[str]) -> str:
    return "".join((_PACKAGE / f"{name}.py").read_text(encoding="utf-8") for name in names)


@functools.cache
def _parsed(source: str) -> tuple[ast.stmt, ...]:
    return tuple(ast.parse(source).body)


def _imported(node: ast.stmt) -> list[tuple[str, str, str]]:
    """Each name that `node` imports from a library, with the module after `from` and the text after `import`."""
    module = getattr(node, "module", "")
    if not isinstance(node, ast.Import | ast.ImportFrom) or module.startswith("augsearch."):
        return []
    return [(alias.asname or alias.name, module, ast.unparse(alias)) for alias in node.names]


def _import_lines(imports: Iterable[list[str]]) -> list[str]:
    """Sorted and joined as isort would."""
    lines = []
    for module, group in itertools.groupby(sorted(imports), key=lambda parts: parts[0]):
        names = [text for _, text in group]
        lines += [f"from {module} import {', '.join(names)}"] if module else [f"import {n}" for n in names]
    return sorted(lines, key=lambda line: (line.startswith("from "), line.lower()))


def _defined(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.Assign):
        return _names(*node.targets)
    return {node.name} if isinstance(node, ast.FunctionDef | ast.ClassDef) else set()


def _names(*trees: ast.AST) -> set[str]:
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}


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
