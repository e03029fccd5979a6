import stat

import numpy as np
import pytest

from augsearch import InputError
from augsearch.runs.anonymity import hide_inputs, policy_stand_ins, with_names
from augsearch.runs.folder import RunFolder
from augsearch.runs.private import Names, Private
from augsearch.runs.records import SourceRecord
from tests.analysis.stored import stored_run


def test_names_and_arrays_are_saved_apart_and_only_their_owner_may_read_them(tmp_path):
    folder, names = RunFolder(tmp_path), Names(data="Zoë \udcff", groups={"group 1": "=7"})
    assert folder.private() == Private()
    folder.save_private(arrays={"seen": np.arange(3)})
    folder.save_private(names)
    folder.save_private(arrays={"groups": np.array(["a", "bc"])})
    with pytest.raises(ValueError, match="Object arrays"):
        folder.save_private(arrays={"code": np.array([print])})

    stored = folder.private()
    assert stored.names == names
    assert {key: each.tolist() for key, each in stored.arrays.items()} == {
        "seen": [0, 1, 2],
        "groups": ["a", "bc"],
    }
    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [0o600]


def test_a_damaged_or_pickled_file_is_refused_with_the_way_out(tmp_path):
    folder = RunFolder(tmp_path)
    np.savez(folder.private_path, **{"names.json": np.array([print])})
    for content in (folder.private_path.read_bytes(), folder.private_path.read_bytes()[:40], b""):
        folder.private_path.write_bytes(content)
        with pytest.raises(InputError, match="Restore it, or delete it"):
            folder.private()


@pytest.mark.parametrize(
    ("init", "shown"),
    [
        ("resnet18.a1_in1k", "resnet18.a1_in1k"),
        ("ng.2024", "given weights"),
        ("runs/ng-pretrain", "given weights"),
        ("facebook/dinov2-small", "facebook/dinov2-small"),
        (r"C:\ng\w.pt", "w.pt"),
    ],
)
def test_only_published_weights_and_files_keep_a_name(tmp_path, monkeypatch, init, shown):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ng.2024").mkdir()
    (tmp_path / "runs/ng-pretrain").mkdir(parents=True)
    record = stored_run(tmp_path / "run", {"crop": [1]}, command="compare").record
    data = record.data.model_copy(update={"name": "ng", "source": SourceRecord(data="/ng", group_by="ng")})
    whole = record.model_copy(update={"settings": record.settings | {"init": init}, "data": data})

    hidden, names = hide_inputs(whole)

    assert (hidden.settings["init"], hidden.data.name, hidden.data.source) == (
        shown,
        "the data",
        SourceRecord(),
    )
    assert with_names(hidden, names).data == data
    assert with_names(hidden, names).settings["init"] == (
        str(tmp_path / init) if (tmp_path / init).exists() else init
    )


def test_policies_keep_apart_under_their_stand_ins():
    given = ["crop", "crop (2)", "a/policy.json", "b/policy.json", "runs/ng-search", "ng", "untrained"]
    assert list(policy_stand_ins(given).values()) == [
        *(
            "crop",
            "crop (2)",
            "policy.json",
            "policy.json (2)",
            "given policy",
            "given policy (2)",
            "untrained",
        )
    ]
