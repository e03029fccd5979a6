"""Folders and files that are named after train, validation and test."""

import re
from pathlib import Path

from augsearch.data.catalog import SPLIT_WORDS, UNLABELLED_FOLDERS, Catalog, Split, split_named

_SPLIT_WORD = re.compile("|".join(sorted(SPLIT_WORDS, key=len, reverse=True)))
_PREFIX = re.compile(f"({_SPLIT_WORD.pattern})[a-z]?[-_ ]?[0-9]")
_TRAIN_AND_VALIDATION = re.compile("train(ing)?[-_ +]val(id|idation)?", re.IGNORECASE)


def subfolders(catalog: Catalog) -> dict[str, set[str]]:
    """The names of the folders in each folder, by its path with a closing slash. The root's path is empty."""
    children: dict[str, set[str]] = {}
    for folder in {item.name.rpartition("/")[0] for item in catalog.items} - {""}:
        parts = folder.split("/")
        for depth, part in enumerate(parts):
            children.setdefault("".join(f"{above}/" for above in parts[:depth]), set()).add(part)
    return children


def split_folders(catalog: Catalog) -> dict[str, Split]:
    found: dict[str, Split] = {}
    children = subfolders(catalog)
    for parent, names in sorted(children.items()):
        spelt = {name: _spelt_out(name) for name in names}
        among = _splits_among({name for name in spelt.values() if name.casefold() not in UNLABELLED_FOLDERS})
        # Where train_val holds train and val, those say more.
        splits = {
            name: among[spelt[name]]
            for name in names
            if spelt[name] in among
            and not (spelt[name] != name and _splits_among(children.get(f"{parent}{name}/", set())))
        }
        # Unpacking train.zip into a folder of its own name gives train/train.
        if parent[:-1] in found and names == {Path(parent).name}:
            found[parent + Path(parent).name] = found[parent[:-1]]
        elif not any(parent.startswith(f"{folder}/") for folder in found):
            found |= {parent + name: split for name, split in splits.items()}
    return found


def _spelt_out(name: str) -> str:
    """So that `trainA`, `TestDataset` and `train_val` each show one split."""
    if split_named(name):
        return name
    return _TRAIN_AND_VALIDATION.sub("trainval", re.sub("(?<=[a-z])(?=[A-Z])", "_", name))


def _splits_among(names: set[str]) -> dict[str, Split]:
    """Siblings decide: among other names, `train` is a class of vehicle."""
    named = {name: split for name in names if (split := split_named(name))}
    if len(named) == len(names) and (len(set(named.values())) > 1 or all(map(_is_bare, names))):
        return named
    alike: dict[str, dict[str, Split]] = {}
    for name, split in named.items():
        alike.setdefault(_SPLIT_WORD.sub("", name.casefold()), {})[name] = split
    return {
        name: split for kin in alike.values() if len(set(kin.values())) > 1 for name, split in kin.items()
    }


def _is_bare(name: str) -> bool:
    return name.casefold() in SPLIT_WORDS or name.endswith(".parquet")


def read_split_folders(catalog: Catalog) -> None:
    if found := split_folders(catalog):
        splits: dict[str, Split | None] = {}
        for item in catalog.items:
            folder = item.name.rpartition("/")[0]
            if folder not in splits:
                above = ("/".join(folder.split("/")[:depth]) for depth in range(folder.count("/") + 2))
                splits[folder] = next((found[each] for each in above if each in found), None)
            item.split = item.split or splits[folder]


def read_split_prefixes(catalog: Catalog) -> None:
    """Where nothing else gives splits, and every name begins with one, as `train_1.png` and `testA_1.png` do."""
    splits = []
    for item in catalog.items:
        prefix = _PREFIX.match(item.name.rpartition("/")[2].casefold())
        if item.split or not prefix:
            return
        splits.append(SPLIT_WORDS[prefix[1]])
    if "train" in splits and len(set(splits)) > 1:
        for item, split in zip(catalog.items, splits, strict=True):
            item.split = split
