"""Images with a file for each band: Sentinel's `_B02`, nnU-Net's `_0001`, a stain's `_red`, an MRI's `_flair`."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from augsearch.data.catalog import Catalog, natural_order, some, without_suffix
from augsearch.data.dataset import Skipped
from augsearch.data.discover.looks import look_at
from augsearch.data.discover.masks.candidates import Frames, by_file
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.wording import counted

_COLOURS = ("red", "green", "blue", "yellow", "nir", "swir1", "swir2")
_BAND = re.compile(
    r"(?<![^-_. /])(B[0-9]{1,2}|B8A|(?i:b[01][0-9]|b8a|(?:band|ch|channel)[-_]?[0-9]{1,3}|w[1-9]|vv|vh|hh|hv"
    rf"|{'|'.join(_COLOURS)}))(?:_[126]0m)?(?![^-_. /])"
)
_MODALITY = re.compile(r"(?<=[-_/])(t1|t1ce|t1gd|t2|flair|t1n|t1c|t2w|t2f)$")
_NNUNET_CHANNEL = re.compile(r"(?<=_)(00[0-9]{2})$")
_NNUNET_FOLDER = re.compile(r"(^|/)images(Tr|Ts|Val)/")
_OTHER_WELL = re.compile(r"(?<![^-_. /])[AC-H][0-9]{1,2}(?![^-_. /])")
_LEAST_SHARE = 1 / 3
"""Of all files. The others are masks, previews and quality layers."""


def stack_bands(catalog: Catalog, settings: DataSettings) -> None:
    """Makes one row of each image's files. Its name is theirs without the band's."""
    files = by_file(catalog.items)
    patches: dict[str, dict[str, Frames]] = defaultdict(dict)
    others = []
    for frames in files:
        patch, band = _patch_and_band(catalog.root.name, without_suffix(frames[0].name))
        if band and band not in patches[patch]:
            patches[patch][band] = frames
        else:
            others.append(frames)
    if not patches or settings.stacks == "frames":
        return
    bands = Counter(frozenset(found) for found in patches.values()).most_common(1)[0][0]
    whole = [found for found in patches.values() if bands <= found.keys()]
    if len(bands) < 2 or len(whole) * len(bands) < _LEAST_SHARE * len(files):
        return
    if not _are_bands(catalog, whole[0], others, settings):
        return
    order = _in_order(bands)
    stacked, incomplete = [], []
    for patch, found in patches.items():
        is_whole = bands <= found.keys() and len({len(found[band]) for band in bands}) == 1
        for band, frames in found.items():
            reason = (
                "is a band that most images lack"
                if is_whole
                else f"is a band of an image without all of {some(order, 20)}"
            )
            is_used = is_whole and band in bands
            catalog.assign(frames[0].path, "band", None if is_used else reason)
            incomplete += [] if is_used else [Skipped(frames[0].name, reason)]
        if is_whole:
            firsts = [found[band][0] for band in order]
            name = patch + firsts[0].name.removeprefix(without_suffix(firsts[0].name))
            paths, changed = tuple(first.path for first in firsts), sum(first.changed for first in firsts)
            for item in found[order[0]]:
                group = patch if item.group == without_suffix(item.name) else item.group
                stacked.append(replace(item, name=name, bands=paths, changed=changed, group=group))
    catalog.items = sorted(
        stacked + [item for frames in others for item in frames], key=lambda item: item.name
    )
    catalog.left_out += incomplete
    catalog.warnings.append(
        f"The files of the bands {some(order, 20)} are read as one image. If each is an image, use --set stacks=frames."
    )
    if incomplete:
        catalog.warnings.append(f"Left out {counted(len(incomplete), 'band')} that complete no image.")


def pass_over_layers(catalog: Catalog) -> None:
    """Once the masks are found, what is left beside the bands are previews and quality layers."""
    homes = {path.rpartition("/")[0] for item in catalog.items for path in item.bands}
    layers = {
        item.path
        for item in catalog.items
        if homes and not item.bands and item.path.rpartition("/")[0] in homes
    }
    if layers:
        catalog.items = [item for item in catalog.items if item.path not in layers]
        catalog.warnings.append(
            f"Passed over {counted(len(layers), 'file')} among the bands, as previews or the like."
        )
    for path in layers:
        catalog.assign(path, "sidecar", "lies among the bands, and is none of them")


def _patch_and_band(root: str, stem: str) -> tuple[str, str | None]:
    pattern = _NNUNET_CHANNEL if _NNUNET_FOLDER.search(f"{root}/{stem}") else _BAND
    found = list(pattern.finditer(stem)) or list((pattern := _MODALITY).finditer(stem))
    if not found:
        return stem, None
    band = found[-1][1].lower()
    # A band may name the folder as well as the file.
    rest = pattern.sub(lambda match: "\0" if match[1].lower() == band else match[0], stem)
    rest = re.sub(r"R[126]0m/|[-_. ]\x00|\x00[-_. ]?", "", rest)
    return "/".join(filter(None, rest.split("/"))) or root, band


def _are_bands(
    catalog: Catalog, patch: dict[str, Frames], others: list[Frames], settings: DataSettings
) -> bool:
    """Unlike colour photographs of red and green apples, or the wells B01 and B02 of a plate."""
    looks = [look for frames in patch.values() if (look := look_at(catalog, frames))]
    if any(look.channels > 1 for look in looks):
        return False
    if settings.stacks == "bands":
        return True
    if next(iter(patch))[0] == "b" and 3 * sum(bool(_OTHER_WELL.search(f[0].name)) for f in others) > max(
        len(others), len(patch)
    ):
        return False
    names = [frames[0].name for frames in patch.values()]
    has_own_folders = len({name.rpartition("/")[0] for name in names}) > 1
    if has_own_folders and settings.folders == "auto" and all(look.is_eight_bit for look in looks):
        raise InputError(
            f"The grey files {some(names, 3)} may be the bands of one image, or images of several classes. "
            "Say which with --set stacks=bands or --set folders=classes."
        )
    return not (has_own_folders and settings.folders != "auto")


def _in_order(bands: frozenset[str]) -> list[str]:
    """By wavelength where the names tell it."""
    if bands.issubset(_COLOURS):
        return [band for band in _COLOURS if band in bands]
    return natural_order(bands)
