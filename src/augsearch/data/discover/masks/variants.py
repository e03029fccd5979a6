"""Which kind of mask holds the classes, where an image has several: of classes, of instances, in colour."""

import re
from collections.abc import Collection, Mapping

from augsearch.data.catalog import Catalog, some
from augsearch.data.discover.pairing import Words, words_of
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

_RANKS = (
    (
        -1,
        re.compile(
            "inst.*|objects?|colou?r.*|rgb|vis.*|overlays?|edges?|bound.*|panoptic|superpixels|depth|fov|parts"
        ),
    ),
    (3, re.compile("(label)?trainids?")),
    (2, re.compile("labelids?|class(es)?|semantic|ids?|index")),
    (1, re.compile("manual")),
)
"""By the first that fits any word of a kind. Others have 0."""
_LESSER = re.compile("gtcoarse|aug|(2nd|3rd).*")
"""Cityscapes' coarse masks, VOC's augmented ones, and those of a `2nd_manual` observer."""


def chosen_variants(
    catalog: Catalog,
    rivals: Collection[tuple[Words, ...]],
    examples: Mapping[Words, str],
    source: Source,
    settings: DataSettings,
) -> set[Words]:
    """`rivals` are the kinds that one image has. A kind that loses to another anywhere is used nowhere."""
    asked = set(words_of(" ".join(settings.target)))
    if asked and (named := [variant for variant in examples if asked <= set(variant)]):
        catalog.used_options.add("target")
        rivals = {tuple(variant for variant in each if variant in named) for each in rivals}
    else:
        named, asked = list(examples), set()

    def rank(variant: Words) -> tuple[float, ...]:
        by_words = next((rank for rank, word in _RANKS if any(map(word.fullmatch, variant))), 0)
        return (
            -len(variant) if asked else 0,
            by_words,
            -sum(bool(_LESSER.fullmatch(word)) for word in variant),
        )

    chosen = set(named)
    for each in sorted(filter(None, rivals)):
        best = sorted(variant for variant in each if rank(variant) == max(map(rank, each)))
        if len(best) > 1 and not source.no_labels:
            options = some(f"{examples[variant]} ({_target(variant, best)})" for variant in best)
            raise InputError(
                f"An image has several masks, and none is plainly that of its classes: {options}. Choose with the "
                f"word in brackets, as in --set target={_target(best[0], best)}, or give one folder with --masks."
            )
        chosen -= set(each) - {best[0]}
    if len(chosen) < len(examples) and not asked:
        catalog.warnings.append(
            "The images have several kinds of mask. That of the classes is used, and `inspect` lists the others. "
            "--set target=WORD takes the kind with that word in its path."
        )
    return chosen


def _target(variant: Words, rivals: Collection[Words]) -> str:
    """The words that choose it."""
    shared = set.intersection(*map(set, rivals))
    return "_".join(dict.fromkeys([word for word in variant if word not in shared] or variant))
