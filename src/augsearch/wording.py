"""How messages are worded: counts, and the terms of whoever called, which are flags or keyword arguments.

Every message is written for the shell, and that is how a run stores it. `for_caller` rewrites it on its way out.
"""

import json
import re

is_shell = False
"""True while the command line runs. `console.in_shell` sets it."""

_FLAGS = (
    "budget|cluster|config|data|encoder|group-by|labels|masks|method|no-labels|out|policy|protocol|recipe|seeds?"
    "|set|size|strategy|test|to|workers"
)
_FUNCTIONS = "compare|evaluate|explain|export|features|inspect|pretrain|preview|search|select"
# They take names, which may look like numbers.
_TEXT_SETTINGS = ("target", "path_column", "split_column", "mask_ignore")
_END_OF_WORD = r"(?=[.,;:)`]*(?:\s|$))"
_NO_PROSE = r"(?!(?:an?|and|for|if|must|names|needs|or|takes|the|to|with) )"

# The first branch that fits wins, so that quoted text and paths hide the flags inside them.
_PIECE = re.compile(
    rf"""
    (?<![^\s(`])(?:
        (?P<quoted>'.*?'(?!\w)|".*?")
      | augsearch\ (?P<function>{_FUNCTIONS})
        (?:\ --json|\ (?!on\ |where\ |with\ )(?P<run>\S.*?)\ (?P<option>--set\ \S+)$)?{_END_OF_WORD}
      | --set\ (?P<key>[\w.]+)(?:=(?P<setting>\S+?)|(?<=\ size)){_END_OF_WORD}
      | --(?P<flag>{_FLAGS})(?:\ {_NO_PROSE}(?P<value>
            (?:none|demo|\d\w*){_END_OF_WORD}
          | (?:(?<=Use\ --out\ )|(?<=such\ as\ --policy\ )).+?(?=\.(?:\s|$))
          | (?:(?<=^--labels\ )|(?<=^--masks\ )|(?<=^--group-by\ )).+?(?=\ (?:is|holds|finds)\ )
        ))?{_END_OF_WORD}
        # A flag that goes on from a path is part of the path: runs/first --seed 3.
      | (?P<path>\S*[/\\]\S*[^\s.,;:](?:\ --\S+(?:\ \S+(?=\ --))?)+)
    )""",
    re.VERBOSE,
)
_REPEAT = re.compile(r"(?<=\b[Rr]epeat (?:the|its) )command\b")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def for_caller(message: str) -> str:
    """`message` as it is in the shell. In Python, `--set size=64` becomes `settings={"size": 64}`, and so on.

    Quoted text, paths, other programs' flags and `augsearch cache`, which has no function, stay as they are.
    """
    return message if is_shell else _REPEAT.sub("call", _PIECE.sub(_in_python, message))


def _in_python(piece: re.Match[str]) -> str:
    if piece["function"]:
        arguments = f"({_quoted(piece['run'])}, {for_caller(piece['option'])})" if piece["run"] else ""
        return f"augsearch.{piece['function']}{arguments}"
    if key := piece["key"]:
        written = _quoted if key in _TEXT_SETTINGS else _literal
        return f'settings={{"{key}": {written(piece["setting"] or "...")}}}'
    if flag := piece["flag"]:
        keyword = {"set": "settings=", "no-labels": "no_labels=True"}.get(flag, f"{flag.replace('-', '_')}=")
        value = piece["value"] or ""
        return keyword + (
            value and (_literal(value) if flag in ("seed", "seeds", "workers") else _quoted(value))
        )
    return piece[0]


def _literal(text: str) -> str:
    """A setting's value as Python source. N, LOW and HIGH stand for numbers."""
    if "," in text:
        return f"[{', '.join(map(_literal, text.split(',')))}]"
    if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?|N|LOW|HIGH|\.\.\.", text):
        return text
    return text.title() if text in ("true", "false") else _quoted(text)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
