"""Which image a mask or an annotation is named after.

Two names pair up if they are the same but for the words that say what each file is: `gtFine` and `leftImg8bit`,
`labelsTr` and `imagesTr`, `_mask_1` and nothing. No list says which words those are. They are the ones that only
one side has.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from augsearch.data.catalog import without_suffix

Words = tuple[str, ...]

MASK_WORD = re.compile(
    "masks?|labels?|annot(ation)?s?|ann|segmentations?|segs?|gts?|(ground)?truths?|gtfine|gtcoarse|trimaps?"
    "|segmentationclass|label(train)?ids|manual|semantic"
)
IMAGE_WORD = re.compile("images?|imgs?|frames?|jpegimages|originals?|imaging|volumes?")
_PIECE = re.compile(r"[^\W_]+")
_NUMBERED_WORD = re.compile("([0-9]*)([a-z]+)([0-9]*)")
_ORDINAL = re.compile("(1st|2nd|3rd)[a-z]*")
_JOINT = re.compile("(?<=[a-z])(?=[A-Z])|(?<=train)(?=[a-z]{4})|(?<=val|est)(?=annot|mask|label|image|list)")
_FIRST_CHANNEL = "0000"
"""As nnU-Net ends the name of every image."""
_MOST_ADDED = 4
"""Words at the end of a name."""


class Name(NamedTuple):
    folders: Words
    stem: Words


class Match(NamedTuple):
    images: list[int]
    """Several if the name does not decide."""
    variant: Words
    """The words that the image's name lacks. They tell the kinds of mask apart."""


def words_of(text: str) -> Words:
    """`img_012` and `img012` give the same two. A hash stays whole, as does `1st`."""
    words: list[str] = []
    for piece in _PIECE.findall(text.casefold()):
        is_whole = piece.isalpha() or piece.isdigit() or _ORDINAL.fullmatch(piece)
        parts = None if is_whole else _NUMBERED_WORD.fullmatch(piece)
        words += filter(None, parts.groups()) if parts else [piece]
    return tuple(words)


@functools.lru_cache(maxsize=1024)
def folder_words(folder: str) -> Words:
    return words_of(_JOINT.sub(" ", folder))


def parse(name: str) -> Name:
    folder, _, stem = without_suffix(name).rpartition("/")
    return Name(folder_words(folder), words_of(stem))


def unpadded(stem: Words) -> Words:
    return tuple(word.lstrip("0") or "0" if word.isdigit() else word for word in stem)


def without_number(place: int, stem: Words) -> Words:
    """`place` counts from the end."""
    return stem[:place] + stem[place:][1:] if len(stem) >= -place and stem[place].isdigit() else stem


def pair(
    images: Sequence[str], others: Sequence[str], respelt: Callable[[Words], Words] = tuple
) -> list[Match | None]:
    """For each of `others`, the places of the `images` that fit it best. Both are paths below the data's folder."""
    ours, theirs = (
        [Name(folders, respelt(stem)) for folders, stem in map(parse, names)]
        for names in (images, _named_by_folder(others, images))
    )
    in_both = _folder_vocabulary(ours) & _folder_vocabulary(theirs)
    image_marks, their_marks = _marks(ours, theirs), _marks(theirs, ours)
    common, our_words = _marks(ours, ()), {word for name in ours for word in name.stem}

    def place(name: Name) -> Words:
        return tuple(word for word in name.folders if word in in_both)

    # By the folders that both sides have, or by None; then by how many words were dropped from the image's name.
    index: dict[tuple[Words | None, Words], tuple[int, list[int]]] = {}
    in_folder = defaultdict(list)
    for number, name in enumerate(ours):
        in_folder[home := place(name)].append(number)
        for stem in {*_shortened(name.stem, common), _unmarked(name.stem, image_marks)}:
            for key in ((home, stem), (None, stem)):
                dropped = len(name.stem) - len(stem)
                if key not in index or dropped < index[key][0]:
                    index[key] = dropped, []
                if dropped == index[key][0]:
                    index[key][1].append(number)

    def match(name: Name) -> Match | None:
        home, own = place(name), tuple(word for word in name.folders if word not in in_both)
        stems = [name.stem, *_without_endings(name.stem, our_words), _unmarked(name.stem, their_marks)]
        stems += [_unmarked(stem, their_marks) for stem in stems[1:-1]]
        for where in (home, None):
            for stem in stems:
                found = index.get((where, stem), (0, []))[1]
                # Elsewhere, a name counts only if no other image bears it, and its folders do not contradict.
                if found and (
                    where is not None or (len(found) == 1 and _are_nested(home, place(ours[found[0]])))
                ):
                    return Match(
                        found, own + tuple(w for w in name.stem if w not in stem and not w.isdigit())
                    )
        # A folder for each image, with a mask for each of its objects.
        return Match(in_folder[home], own) if home and own and len(in_folder.get(home, ())) == 1 else None

    return list(map(match, theirs))


def _named_by_folder(others: Sequence[str], images: Sequence[str]) -> list[str]:
    """`gt/007/000.png` is one of the masks of `007.png`, where the folders differ and the few names in them recur.

    So is `007/instance_000_007.png`, whose folder lies beside the image.
    """
    folders, stems = defaultdict(set), defaultdict(set)
    paths = [("", "", *without_suffix(name).rsplit("/", 2))[-3:] for name in others]
    beside = set(map(without_suffix, images)) - {name.rpartition("/")[0] for name in images}
    others = [
        _after_folder(parent, folder, stem.replace(folder, "")) if name.rpartition("/")[0] in beside else name
        for name, (parent, folder, stem) in zip(others, paths, strict=True)
    ]
    for parent, folder, stem in paths:
        folders[parent].add(folder)
        stems[parent].add(stem)
    if not (parents := {parent for parent in folders if len(folders[parent]) > len(stems[parent])}):
        return list(others)
    known = {without_suffix(name).rpartition("/")[2] for name in images}
    known -= {part for name in images for part in name.split("/")[:-1]}
    parents = {parent for parent in parents if 2 * len(folders[parent] & known) > len(folders[parent])}
    return [
        _after_folder(parent, folder, stem) if parent in parents else name
        for name, (parent, folder, stem) in zip(others, paths, strict=True)
    ]


def _after_folder(parent: str, folder: str, stem: str) -> str:
    return f"{parent}/{folder} {re.sub('[0-9]', '', stem)}.png"


def _are_nested(some: Words, others: Words) -> bool:
    return set(some) <= set(others) or set(others) <= set(some)


def _folder_vocabulary(names: Sequence[Name]) -> set[str]:
    return {word for folders in {name.folders for name in names} for word in folders}


def _marks(names: Sequence[Name], others: Sequence[Name]) -> set[str]:
    """The words that recur in `names`, or are known to name a role, and that `others` lack."""
    counts = Counter(word for name in names for word in set(name.stem) if not word.isdigit())
    shared = {word for name in others for word in name.stem}
    return {
        word
        for word, count in counts.items()
        if word not in shared and (count > 1 or MASK_WORD.fullmatch(word) or IMAGE_WORD.fullmatch(word))
    }


def _unmarked(stem: Words, marks: set[str]) -> Words:
    return tuple(word for word in stem if word not in marks)


def _shortened(stem: Words, common: set[str]) -> Iterator[Words]:
    """An image's name, then without more and more of the common words at its end."""
    yield stem
    for end in range(len(stem) - 1, max(0, len(stem) - _MOST_ADDED - 1), -1):
        if stem[end] not in common and stem[end:] != (_FIRST_CHANNEL,):
            return
        yield stem[:end]


def _without_endings(stem: Words, of_images: set[str]) -> Iterator[Words]:
    """Cut before each word near the end. A number that follows such a word counts the masks of one image."""
    for end in range(len(stem) - 1, max(0, len(stem) - _MOST_ADDED - 1), -1):
        if MASK_WORD.fullmatch(stem[end]) or not (stem[end].isdigit() or stem[end] in of_images):
            yield stem[:end]
