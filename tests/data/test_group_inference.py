"""Groups that nobody declared: found by an id-like name or by their structure, and never a decoy."""

import numpy as np
import pytest
from PIL import Image

from augsearch.errors import InputError

SURNAMES = [
    first + last for first in ("ab", "ol", "ke", "ni", "su", "ra") for last in ("bot", "sen", "man", "ley")
]


def write_people(root, name_of, people=24, each=3, likeness=0.75):
    """Returns each file's name and person, in the order of the names."""
    rng, files = np.random.default_rng(0), {}
    for person in range(people):
        body = rng.uniform(0, 255, 3) + rng.normal(0, 30, (1, 1, 3))
        for n in range(each):
            own = rng.uniform(0, 255, 3) + rng.normal(0, 150, (12, 12, 3))
            path = root / name_of(person, n)
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray((likeness * body + (1 - likeness) * own).clip(0, 255).astype(np.uint8)).save(path)
            files[name_of(person, n)] = person
    return dict(sorted(files.items()))


def partition(values):
    firsts = {}
    return [firsts.setdefault(value, row) for row, value in enumerate(values)]


def table_of(data, people, columns):
    rows = [
        [name, "xy"[p % 2], *(str(cell(p, row)) for cell in columns.values())]
        for row, (name, p) in enumerate(people.items())
    ]
    (table := data.parent / "t.csv").write_text(
        "\n".join(map(",".join, [["file", "label", *columns], *rows]))
    )
    return table


def read_with_columns(read, data, columns, **options):
    people = write_people(data, lambda p, n: f"{3 * p + n:03}.png", **options)
    return read(data, table_of(data, people, columns)), list(people.values())


LAYOUTS = {
    "numbered folders": lambda p, n: f"{'xy'[p % 2]}/{700 + p}/{n}.png",
    "numbers that start again in each class": lambda p, n: f"{'xy'[p % 2]}/{p // 2}/{n}.png",
    "folders of surnames": lambda p, n: f"{'xy'[p % 2]}/{SURNAMES[p]}/{n}.png",
    "between subclass and magnification": lambda p, n: f"{'xy'[p % 2]}/kind{p % 4}/S-{p}AB/{n + 1}0X/a.png",
    "a hex prefix": lambda p, n: f"{'xy'[p % 2]}/{p * 2654435761 % 16**6:06x}-{n}.png",
    "a field in the middle": lambda p, n: f"{'xy'[p % 2]}/{3 * p + n:04}_M{p}_crop.png",
    "no separator": lambda p, n: f"{'xy'[p % 2]}/w{p}f{n}.png",
    "a barcode with dashes": lambda p, n: f"{'xy'[p % 2]}/AB-{p % 5}-{p // 5}-tile-{n}-{p + n}.png",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_paths_show_groups_by_their_structure(read, data, layout):
    people = write_people(data, LAYOUTS[layout])
    found = read(data)
    assert partition(found.groups) == partition(people.values())
    assert len(set(zip(people.values(), found.splits, strict=True))) == 24
    assert found.dataset.class_names == ("x", "y")
    assert read(data, group_by="none").groups is None


def test_a_patients_number_needs_no_resemblance_and_may_cover_one_class_only(read, data):
    def name(p, n):
        return f"ill/Donor-{p}_left{n}.png" if p < 5 else f"well/{3 * p + n}.png"

    people = write_people(data, name, people=8, likeness=0)
    found = read(data)
    assert partition(found.groups) == partition(p if p < 5 else file for file, p in people.items())
    assert found.dataset.group_noun == "donors"


@pytest.mark.parametrize(
    ("name_of", "options"),
    [
        (lambda p, n: f"{'xy'[p % 2]}/{SURNAMES[p]}/{n}.png", {"people": 10, "each": 8}),
        (lambda p, n: f"{'xyz'[p % 3]}/type{p}/{n}.png", {"people": 9, "each": 8}),
        (lambda p, n: f"{'xy'[p % 2]}/batch{p}_{n}.png", {"likeness": 0}),
        (lambda p, n: f"class{p}/class{p}_{n}.png", {}),
        (lambda p, n: f"{'xyz'[n]}/case_{p}.png", {"likeness": 0}),
    ],
    ids=["subclasses", "numbered subclasses", "batches that look like all others", "the class", "a counter"],
)
def test_decoys_in_paths_are_no_groups(read, data, name_of, options):
    write_people(data, name_of, **options)
    assert read(data).groups is None


@pytest.mark.parametrize("column", ["MRN", "slide", "Donor No.", "trayID", "eye_uid"])
def test_a_column_with_an_id_like_name_needs_no_resemblance(read, data, column):
    found, people = read_with_columns(read, data, {column: lambda p, row: p}, likeness=0)
    assert partition(found.groups) == partition(people)
    assert column in found.dataset.grouping.origin


DECOYS = {
    "age": lambda p, row: 30 + p // 2,
    "sex": lambda p, row: "mf"[p // 2 % 2],
    "scanner_id": lambda p, row: row % 3,
    "class_id": lambda p, row: p % 2,
    "thyroid": lambda p, row: row % 12,
    "image_id": lambda p, row: f"i{row}",
}


def test_decoy_columns_are_no_groups(read, data):
    assert read_with_columns(read, data, DECOYS)[0].groups is None


@pytest.mark.parametrize(
    "others",
    [
        {"annotator_id": lambda p, row: row % 7},
        {"visit": lambda p, row: f"{p}-{row % 3 // 2}"},
        {"cage": lambda p, row: p // 4 * 2 + p % 2},
        {"group": lambda p, row: ("treated", "control")[p % 2]},
    ],
    ids=["an id that cuts across", "a finer one", "a wider one that adds nothing", "a study's arms"],
)
def test_a_column_that_no_list_knows_is_found_by_its_structure(read, data, others):
    found, people = read_with_columns(read, data, DECOYS | others | {"hive": lambda p, row: SURNAMES[p]})
    assert partition(found.groups) == partition(people)


def test_a_patient_is_wider_than_a_video(read, data):
    columns = {"video": lambda p, row: f"v{p}", "mrn": lambda p, row: p // 4}
    found, people = read_with_columns(read, data, columns, likeness=0)
    assert partition(found.groups) == partition(p // 4 for p in people)


def test_a_lesion_may_be_the_label_or_say_which_lesion(read, data, tmp_path):
    people = write_people(data, lambda p, n: f"{3 * p + n:03}.png", likeness=0)
    table = tmp_path / "t.csv"
    table.write_text("\n".join(["file,lesion", *(f"{name},{'xyz'[p % 3]}" for name, p in people.items())]))
    assert (read(data, table).dataset.class_names, read(data, table).groups) == (("x", "y", "z"), None)
    table.write_text(
        "\n".join(["file,lesion,grade", *(f"{name},{p},{'xyz'[p % 3]}" for name, p in people.items())])
    )
    found = read(data, table)
    assert (found.dataset.class_names, partition(found.groups)) == (
        ("x", "y", "z"),
        partition(people.values()),
    )


def test_each_clinic_may_name_its_files_in_its_own_way(read, data):
    def name(p, n):
        return f"{'xy'[p % 2]}/" + (f"donor{p}-{n}.png" if p < 6 else f"Q{800 + p}-{n}.png")

    people = write_people(data, name, people=30)
    assert partition(read(data).groups) == partition(people.values())


def test_a_second_column_groups_what_the_first_leaves_blank(read, data):
    columns = {"donor": lambda p, row: p // 2 if p < 8 and row != 0 else "", "slide": lambda p, row: p}
    found, people = read_with_columns(read, data, columns, likeness=0)
    assert partition(found.groups) == partition(p // 2 if p < 8 else p for p in people)


def test_a_patient_who_is_named_for_some_videos_joins_those(read, data):
    columns = {"video": lambda p, row: f"v{p}", "mrn": lambda p, row: p // 4 if p < 12 else ""}
    found, people = read_with_columns(read, data, columns, likeness=0)
    assert partition(found.groups) == partition(p // 4 if p < 12 else p for p in people)


def test_only_the_named_part_of_a_mixed_grouping_shrinks_a_given_split(read, data):
    def name(p, n):
        split = "test" if p in (0, 9) and n == 0 else "train"
        return f"{split}/{'xy'[p % 2]}/" + (f"donor{p}-{n}.png" if p < 6 else f"Q{800 + p}-{n}.png")

    write_people(data, name, people=30)
    found = read(data)
    assert (set(found.skipped), found.dataset.leakage.kept) == (
        {f"train/x/donor0-{n}.png" for n in (1, 2)},
        2,
    )


def test_images_without_a_row_are_pretrained_on_beside_a_column_that_was_found(read, data):
    people = write_people(data, lambda p, n: f"{3 * p + n:03}.png", likeness=0)
    table = table_of(data, dict(list(people.items())[:30]), {"specimen": lambda p, row: p})
    found = read(data, table)
    assert (found.splits[30:], found.splits.count("test")) == (["train"] * 42, 6)
    assert len(read(data, table, group_by="specimen")) == 30


@pytest.mark.parametrize(
    "decoy",
    [{"reader_id": lambda p, row: row % 6}, {"Study": lambda p, row: ("ADNI2", "AIBL", "PPMI")[row % 3]}],
    ids=["readers", "trials"],
)
def test_a_decoy_takes_nothing_from_a_given_split_and_hides_no_true_group(read, data, decoy):
    people = write_people(data, lambda p, n: f"{4 * p + n:03}.png", people=30, each=4)
    columns = decoy | {"split": lambda p, row: "test" if row >= 90 else "train"}
    found = read(data, table_of(data, people, columns))
    assert (len(found), found.groups, found.dataset.leakage.kept) == (120, None, 0)
    found = read(data, table_of(data, people, columns | {"lesion": lambda p, row: p}))
    assert set(found.skipped) == {"088.png", "089.png"}


@pytest.mark.parametrize(("column", "likeness"), [("mrn", 0), ("lesion_id", 0), ("mouse_id", 0.75)])
def test_a_true_id_on_both_sides_is_still_a_leak(read, data, column, likeness):
    columns = {column: lambda p, row: p, "split": lambda p, row: "train" if row % 3 else "test"}
    with pytest.raises(InputError, match="48 of the 48 images"):
        read_with_columns(read, data, columns, likeness=likeness)


@pytest.mark.parametrize("pattern", ["{}/{}/specimen{}_{}.png", "{}/{}/case{}/{}.png"])
def test_numbers_that_start_again_in_each_split_are_told_from_a_leak(read, data, tmp_path, pattern):
    def name(is_test, p, n):
        return pattern.format("test" if is_test else "train", "xy"[p % 2], p // 2 % 6, n)

    write_people(data, lambda p, n: name(p >= 12, p, n), each=4)
    found = read(data)
    assert (len(found), found.dataset.leakage.kept, len(set(found.groups))) == (96, 0, 12)
    write_people(tmp_path / "leaking", lambda p, n: name(n >= 4, p, n), people=12, each=8)
    with pytest.raises(InputError, match="48 of the 48 images"):
        read(tmp_path / "leaking")


def test_a_number_that_counts_the_files_of_a_folder_is_no_group(read, data):
    def name(p, n):
        return f"{'test' if n > 3 else 'train'}/{'xy'[n % 2]}/scan of lesion {p + 24 * (n // 2 == 1)}.png"

    write_people(data, name, each=6, likeness=0)
    assert (len(read(data)), read(data).groups) == (144, None)


@pytest.mark.parametrize(
    ("pattern", "likeness"),
    [("liver_{}_slice_{}.png", 0.75), ("CT0{}/{}.png", 0.75), ("sub-A{}_bold_{}.png", 0)],
)
def test_a_few_volumes_are_groups(read, data, pattern, likeness):
    people = write_people(
        data, lambda p, n: f"{'xy'[p % 2]}/{pattern.format(p, n)}", people=6, each=12, likeness=likeness
    )
    assert partition(read(data).groups) == partition(people.values())


def test_patients_above_the_class_folders_are_groups(read, data):
    people = write_people(data, lambda p, n: f"H{5200 + p}/{('clear', 'tumour')[n % 2]}/{n}.png", each=4)
    found = read(data)
    assert (found.dataset.class_names, partition(found.groups)) == (
        ("clear", "tumour"),
        partition(people.values()),
    )
    assert len(read(data, folders="classes").dataset.class_names) == 24


@pytest.mark.parametrize(
    ("name_of", "people", "classes"),
    [
        (lambda p, n: f"Donor_{310 + p}/{n}.png", 5, 0),
        (lambda p, n: f"{p}/{('ink', 'pencil')[n % 2]}/{n}.png", 10, 10),
        (lambda p, n: f"{SURNAMES[p]}/{('day', 'night')[n % 2]}/{n}.png", 12, 12),
        (lambda p, n: f"n{p:04}/images/{n}.png", 12, 12),
    ],
    ids=["donors", "digits", "words", "numbered classes"],
)
def test_which_folders_are_classes(read, data, name_of, people, classes):
    write_people(data, name_of, people=people)
    assert len(read(data).dataset.class_names) == classes
