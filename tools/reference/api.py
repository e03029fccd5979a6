"""Every public name, from its signature and its docstring."""

import inspect

import griffe

import augsearch

GROUPS = {
    "Searching and training": "search compare pretrain Run",
    "Looking at data and results": "inspect select preview explain",
    "Using a policy": "Policy Augmenter export register_operation",
    "Using an encoder": "load_encoder features evaluate lid",
    "Errors": "InputError",
}


class Examples(griffe.Extension):
    """For mkdocstrings. griffe reads a section as doctests only under the plural heading."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = _plural(obj.docstring.value)


def _plural(text):
    return text.replace("\nExample:\n", "\nExamples:\n")


def public_objects():
    """By their dotted names: the package's own, and the methods and properties that its classes define."""
    for name in augsearch.__all__:
        yield name, (value := getattr(augsearch, name))
        for member in vars(value) if inspect.isclass(value) else ():
            found = None if member.startswith("_") else getattr(value, member, None)
            if isinstance(found, property) or inspect.isroutine(found):
                yield f"{name}.{member}", found


def facts():
    rest, groups = {name: _entry(name, value) for name, value in public_objects()}, {}
    for heading, words in GROUPS.items():
        names = [name for word in words.split() for name in rest if name.partition(".")[0] == word]
        groups[heading] = [rest.pop(name) for name in names]
    if rest:
        raise LookupError(f"Give {', '.join(rest)} a place in GROUPS of {__file__}.")
    return {"groups": groups}


def _entry(name, value):
    text = _plural(inspect.cleandoc(value.__doc__))
    sections = griffe.parse_google(
        griffe.Docstring(text), warnings=False, returns_multiple_items=False, returns_named_value=False
    )
    return {
        "name": name,
        "summary": text.partition("\n\n")[0],
        "signature": None if isinstance(value, property) else _signature(name, value),
        "sections": [(section.kind.value, section.value) for section in sections],
    }


def _signature(name, value):
    """Without annotations, whose aliases are private. The docstring says in words what each argument takes."""
    if value is augsearch.InputError:
        return "augsearch.InputError(*args)"
    given = inspect.signature(value).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return f"{name if '.' in name else f'augsearch.{name}'}{inspect.Signature(bare)}"
