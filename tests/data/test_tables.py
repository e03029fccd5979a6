import openpyxl
import pytest

from augsearch.data.discover.tables import cells
from augsearch.errors import InputError

IDS = ["007", "1e3", "7", "NA"]
FLAGS = [[1, 0], [0, 1], [1, 1], [0, 0]]


@pytest.fixture
def labelled(read, data, tmp_path, write_images):
    write_images(data, [f"sub/{name}.png" for name in IDS])

    def load(text, encoding="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read(data, tmp_path / "t.csv", **options)

    return load


def table(separator=",", path="sub/{}.png", yes="1", no="0", end="\n", head="path"):
    rows = [
        [path.format(name), *(yes if f else no for f in row)] for name, row in zip(IDS, FLAGS, strict=True)
    ]
    return "".join(separator.join(row) + end for row in [[head, "Hook", "Bag"], *reversed(rows)])


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table("\t", end="\r\n"),
        table("|"),
        table(" , ", end="\r"),
        table(";", yes="1,0", no="0,0"),
        table(yes='"1,0"', no='"0,0"'),
        table(yes="TRUE", no="False"),
        table(yes="Yes", no="no"),
        table(yes="x", no=""),
        table(yes="1.0", no="0.0", end=",,\n"),
        "\ufeff" + table(head="FileName"),
        "Labels for the study\nMarch, 2024\n\n" + table(),
        "Labels,,\n,,\n" + table(end="\n,,\n\n"),
        "sep=;\n" + table(";"),
        "Where,Tools,Tools\n" + table(),
        "Name:,Jo\nMade on,1 May,by,hand\n" + table(),
        table() + table(),
        table(yes="1.000000e+00", no="0.000000e+00"),
        table(path="sub/{}.png\0\0"),
        table(path="sub\\{}.png"),
        table(path="C:\\Users\\me\\data\\sub\\{}.PNG"),
        table(path="./sub/{}.png"),
        table(path="{}", head="id"),
        table(path="{}.jpg", head="photo"),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(labelled, text):
    found = labelled(text)
    assert (found.dataset.task, found.dataset.class_names) == ("multilabel", ("Hook", "Bag"))
    assert (found.targets.tolist(), found.skipped) == (FLAGS, {})


def test_units_totals_and_footnotes_are_no_labels(labelled):
    header, _, rows = table().partition("\n")
    found = labelled(f"{header}\n-,yes/no,yes/no\n{rows}Summe,2,2\n,checked by Jo\n")
    assert (found.dataset.class_names, found.targets.tolist()) == (("Hook", "Bag"), FLAGS)
    assert "line 2, line 7, line 8" in found.warnings


def test_xlsx(read, data, tmp_path, write_images):
    write_images(data, ["007.png", "12.png", "7.png"])
    book = openpyxl.Workbook()
    book.active.append(["Notes on the next sheet"])
    sheet = book.create_sheet()
    for row in [["Study"], [], ["id", "Hook", "Bag"], ["007", True, 0], [7, False, 1.0], [12, "yes", 1]]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read(data, tmp_path / "t.xlsx").targets.tolist() == [[1, 0], [1, 1], [0, 1]]


def test_classes_stay_text(labelled):
    found = labelled(
        "id,label\n007,=1+1\n1e3,<img src=x>\n7,None\nNA,01\n", split_seed=0, split_column="none"
    )
    assert dict(found.dataset.class_counts) == {"=1+1": 1, "<img src=x>": 1, "None": 1, "01": 1}


def test_classes_in_another_case_or_as_decimals_are_one(labelled):
    assert dict(labelled("id,dx\n007,Cat\n1e3,cat\n7,cat\nNA,dog").dataset.class_counts) == {
        "cat": 3,
        "dog": 1,
    }
    assert dict(labelled("id,dx\n007,2.0\n1e3,2\n7,3\nNA,3").dataset.class_counts) == {"2": 2, "3": 2}


def test_spacing_and_unicode_form_divide_no_class_and_no_group(labelled):
    found = labelled("id,dx,case\n007,\u00e9 b,V1\n1e3,e\u0301 b,v1\n7,\u00e9\u00a0 b,v1\nNA,c,v2\n")
    assert dict(found.dataset.class_counts) == {"\u00e9 b": 3, "c": 1}
    assert found.groups == ["v1", "v1", "v1", "v2"]


def test_odd_cells_among_class_numbers_are_pointed_out(labelled):
    found = labelled("id,label\n007,0\n1e3,1\n7,#DIV/0!\nNA,about 1\n")
    assert dict(found.dataset.class_counts) == {"0": 1, "1": 1, "about 1": 1}
    assert "#DIV/0! is taken as no label" in found.warnings
    assert "line 5 of the label table, 'about 1' is taken as a class" in found.warnings


def test_a_clip_may_be_a_tool(labelled):
    found = labelled(table().replace("Bag", "Clip"))
    assert (found.targets.tolist(), found.groups) == (FLAGS, None)


def test_lists_of_labels(labelled):
    found = labelled("id,Finding Labels\n007,b|a\n1e3,a\n7,b\nNA,\n")
    assert (found.dataset.class_names, found.targets.tolist()) == (
        ("a", "b"),
        [[1, 1], [1, 0], [0, 1], [-1, -1]],
    )


def test_a_missing_file_is_named_with_its_line(labelled):
    found = labelled("Title\n\n" + table() + "sub/gone.png,1,1\n")
    assert found.skipped == {"sub/gone.png": "line 8 of t.csv names it, but it is missing"}
    assert "1 row with no file: line 8." in found.warnings
    assert found.skipped["sub/gone.png"].startswith("line 8 of")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table() + "sub/7.png,0,1\n", "line 3 and line 6 disagree about sub/7.png"),
        ("id,organ,stain\n007,a,b\n7,c,d\n", "could be the labels: organ, stain. Choose with settings="),
        ("id,weight\n007,1\n7,2.5\n", "line 3: '2.5' in column 'weight' is a measurement"),
        ("id,label,split\n007,a,train\n7,b,tets\n", "line 3: 'tets' in column 'split'"),
        ("id,label\n007,a,b\n7,b\n", "line 2: 3 cells under a header of 2"),
        ("left,right,label\n007,7,a\n1e3,NA,b\n", '"path_column": "NAME"'),
        ("file,label\nx.png,a\n", "names the images"),
        ("", "is empty"),
        ("file,label\n", "no rows below its header"),
    ],
)
def test_what_is_ambiguous_is_named(labelled, text, message):
    with pytest.raises(InputError, match=message):
        labelled(text)


def test_a_name_that_fits_two_files_is_refused(labelled, data, write_images):
    write_images(data, ["other/7.png"])
    with pytest.raises(InputError, match=r"line 3: '7' could be other/7\.png, sub/7\.png"):
        labelled(table(path="{}"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(labelled, encoding):
    found = labelled("\ufeffid\tlabel\r\n7\tcaf\u00e9\r\n", encoding)
    assert dict(found.dataset.class_counts) == {"caf\u00e9": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_excels_own_encoding_reads_like_utf_8(labelled, encoding):
    found = labelled("id,label,note\n7,caf\u00e9,5 \u00b5m\n007,\u0153uf,\u20ac\n", encoding)
    assert dict(found.dataset.class_counts) == {"caf\u00e9": 1, "\u0153uf": 1}


def test_a_table_past_the_limit_is_refused(labelled, monkeypatch):
    monkeypatch.setattr(cells, "MAX_BYTES", 20)
    with pytest.raises(InputError, match="past the limit"):
        labelled(table())


def test_the_user_names_the_columns(labelled):
    text = "left,right,organ,stain,who,fold\n007,7,a,x,p,train\n1e3,7,b,x,q,train\n7,7,a,x,r,val\nNA,7,b,x,s,test\n"
    found = labelled(text, path_column="left", target="Organ", group_by="WHO", split_column="fold")
    assert (found.labels, found.groups) == (list("abab"), list("pqrs"))
    assert found.splits == ["train", "train", "validation", "test"]
    with pytest.raises(InputError, match="no column 'organs' for target"):
        labelled(text, path_column="left", target="organs")


def test_unlabelled_images_are_pretrained_on(read, data, tmp_path, write_images):
    write_images(data, [f"{n:02}.png" for n in range(20)])
    (tmp_path / "t.csv").write_text("file,label\n" + "".join(f"{n:02},{'ab'[n % 2]}\n" for n in range(10)))
    found = read(data, tmp_path / "t.csv")
    assert found.labels == list("ababababab") + [None] * 10
    assert found.splits[10:] == ["train"] * 10


def test_unlisted_images_follow_their_group_or_are_left_out(read, data, tmp_path, write_images):
    write_images(data, [f"frames/{video}/{n}.png" for video in "pqr" for n in range(3)] + ["extra/r_1.png"])
    splits = {"p": "train", "q": "val", "r": "test"}
    rows = [
        f"frames/{video}/{n}.png,{video},{split},{n}" for video, split in splits.items() for n in range(2)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["path,video,split,label", *rows]))
    for no_labels in (False, True):
        found = read(data, tmp_path / "t.csv", no_labels, group_by="video")
        assert found.splits == ["train"] * 3 + ["validation"] * 3 + ["test"] * 3
        assert list(found.skipped) == ["extra/r_1.png"]
        assert "Left out 1 image: the group is unknown" in found.warnings
    assert found.targets is None


def test_the_surgical_frames(read, shared_data):
    folder = shared_data / "m2cai16_tool"
    found = read(folder, folder / "tools.csv", group_by="video", sample=20, size=(9, 16))
    tested = {group for group, split in zip(found.groups, found.splits, strict=True) if split == "test"}
    assert tested == {"v02", "v04", "v07"}
    assert len(found.skipped) == 20
