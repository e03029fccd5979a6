"""Every file has one role."""

import tempfile

import numpy as np
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import augsearch
from tests.data.layouts import Tree

WORDS = (
    st.sampled_from(["images", "rgb", "scans", "a", "data", "bilder"]),
    st.sampled_from(["masks", "gt", "b", "out", "1"]),
)
STRAYS = {".DS_Store": "litter", "__MACOSX/._0.png": "litter", "README.md": "sidecar", "model.xyz": "unknown"}


@settings(max_examples=25)
@given(
    labels=st.sampled_from(["none", "folders", "masks", "boxes", "tables"]),
    splits=st.sampled_from(["none", "above", "below", "lists"]),
    folders=st.tuples(*WORDS),
    is_beside=st.booleans(),
    ending=st.sampled_from(["", "_mask", "-truth", "_L"]),
    has_instances=st.booleans(),
    has_bands=st.booleans(),
    restarts=st.booleans(),
    wrapper=st.sampled_from(["", "set-v2/", "Segmentation/"]),
    strays=st.sets(st.sampled_from(sorted(STRAYS))),
)
def test_in_random_layouts_each_file_has_its_role_and_each_image_its_split(
    read, labels, splits, folders, is_beside, ending, has_instances, has_bands, restarts, wrapper, strays
):
    with tempfile.TemporaryDirectory() as root:
        tree, roles, given_splits, masks, classes = Tree(root), {}, {}, {}, {}
        lines = {}

        def place(folder, split, name):
            parts = {"above": [split, folder], "below": [folder, split]}.get(splits, [folder])
            return wrapper + "/".join([*parts, name])

        for number, split in enumerate(["train"] * 5 + ["val"] * 2 + ["test"] * 2):
            count = sum(each == split for each in given_splits.values())
            stem = f"p{count if restarts and splits in ('above', 'below') else number}"
            label = "xy"[number % 2]
            base = place(folders[0], split, f"{label}/{stem}" if labels == "folders" else stem)
            if has_bands:
                for band in ("B02", "B03"):
                    tifffile.imwrite(
                        tree.path(name := f"{base}_{band}.tif"), tree.noise((16, 24), 4096, np.uint16)
                    )
                    roles[name] = "band"
            else:
                tree.image(f"{base}.jpg")
                roles[f"{base}.jpg"] = "image"
            image = base + (".tif" if has_bands else ".jpg")
            given_splits[image], classes[image] = split, {label}
            other = place(folders[not is_beside], split, stem)
            if labels == "masks":
                masks[image] = tree.mask(f"{other}{ending}.png")
                roles[f"{other}{ending}.png"] = "mask"
                if has_instances:
                    tree.mask(f"{other}_instances.png", 9)
                    roles[f"{other}_instances.png"] = "mask"
            elif labels == "boxes":
                lines[f"{other}.xml"] = f"<annotation><object><name>{label}</name></object></annotation>"
            elif labels == "tables":
                table = place(folders[0], split, "metadata.csv")
                lines[table] = lines.get(table, "file_name,label\n") + f"{stem},{label}\n"
            if splits == "lists":
                lines[f"{wrapper}{split}.txt"] = lines.get(f"{wrapper}{split}.txt", "") + f"{stem}\n"
        roles |= dict.fromkeys(lines, "label") | {wrapper + name: STRAYS[name] for name in strays}
        for name, text in (lines | {wrapper + name: "?" for name in strays}).items():
            tree.text(name, text)

        found = read(root)

    assert (found.roles, len(found.dataset.files)) == (roles, len(roles))
    assert sorted(found.names) == sorted(given_splits)
    if splits != "none":
        assert found.split_of == {name: {"val": "validation"}.get(s, s) for name, s in given_splits.items()}
    assert all(np.array_equal(found.mask_of(name), values) for name, values in masks.items())
    if labels in ("folders", "boxes", "tables"):
        assert found.tags == classes


def test_inspect_counts_the_roles_and_names_what_it_passed_over(tree):
    for n in range(3):
        tree.image(f"images/{n}.png")
        tree.mask(f"masks/{n}.png")
    tree.mask("masks/0_instances.png")
    for name in STRAYS:
        tree.text(name, "?")
    found = augsearch.inspect(tree.root)
    assert found["files"] == {
        "image": 3,
        "mask": 4,
        "band": 0,
        "label": 0,
        "sidecar": 1,
        "litter": 2,
        "unknown": 1,
    }
    assert found["skipped"] == [{"path": "model.xyz", "reason": "fits no role"}]
    assert {each["role"]: each["paths"] for each in found["passed_over"]} == {
        "litter": [".DS_Store", "__MACOSX/._0.png"],
        "sidecar": ["README.md"],
        "mask": ["masks/0_instances.png"],
    }
