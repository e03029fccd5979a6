"""`augsearch export` and `augsearch.export`."""

import json
import subprocess
import sys

import pytest
import torch
from typer.testing import CliRunner

import augsearch
from augsearch import InputError, Policy
from augsearch.cli.app import app
from augsearch.encoders.weights import WeightsCard, serialise
from augsearch.exporters.loss import Loss
from augsearch.exporters.source import export_source
from augsearch.methods.defaults import SHARED_DEFAULTS
from augsearch.policy.designs import Design
from augsearch.policy.rewrites import argmax, laid_over
from augsearch.policy.schema import View
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import DataRecord, Result, RunRecord, Trained, Verdict
from augsearch.runs.stored_values import StoredValues

HEAVY = ("torch", "torchvision", "numpy", "pandas", "matplotlib", "numba")
TWO_HEADS = Design("local", colour="half", coloured="heads").policy()


@pytest.fixture
def run(tmp_path):
    """The folder of a run on wide, grey, 12-bit images."""
    folder = RunFolder(tmp_path / "run")
    Policy(views=[View(count=2)]).save(folder.policy_path)
    card = WeightsCard(encoder="small", size=(4, 6), mean=(0.25,), std=(0.5,), scale=(0, 4095))
    folder.weights_path.write_bytes(serialise(torch.nn.Linear(1, 1), card))
    about = {"name": "scans", "source": {}, "fingerprint": "", "task": "none", "group_noun": "groups"}
    about |= {"native_size": (4, 6), "stored_values": StoredValues(is_eight_bit=False, scale_from="values")}
    data = DataRecord(channels=1, scale=(0, 4095), class_names=(), images={}, groups={}, **about)
    folder.save_record(
        RunRecord(command="pretrain", given={}, inputs={}, settings={}, data=data, versions={})
    )
    return folder.path


def amend(run, data=None, **fields):
    record = RunFolder(run).record()
    RunFolder(run).save_record(
        record.model_copy(update=fields | {"data": record.data.model_copy(update=data)})
    )


def code(source):
    return source.partition("\n# Policy ")[2]


def command(*words):
    return CliRunner().invoke(app, ["export", *map(str, words)])


def plain(policy, size=(224, 224), method="simclr"):
    return export_source(policy, "torchvision", size, loss=Loss(method, SHARED_DEFAULTS.model_dump()))


def test_the_command_imports_no_torch(run):
    TWO_HEADS.save(run / "policy.json")
    script = (
        "import sys\n"
        "from augsearch.cli.app import app\n"
        "for policy in sys.argv[1:]:\n"
        "    app(['export', policy, '--to', 'torchvision', '--method', 'simclr'], standalone_mode=False)\n"
        f"print(sorted(sys.modules.keys() & {HEAVY}), file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script, "simclr", run], capture_output=True, text=True)
    assert done.stderr == "[]\n"
    assert done.stdout == plain(Policy.load("simclr")) + augsearch.export(run, "torchvision")


def test_a_run_gives_its_size_scale_and_normalisation(run, imported):
    transform = imported(augsearch.export(run, "torchvision")).transform
    stored = torch.linspace(0, 4095, 24).view(1, 4, 6).to(torch.uint16)
    torch.testing.assert_close(transform(stored), [(stored.float() / 4095 - 0.25) / 0.5] * 2)


def test_settings_replace_what_the_run_gives(run):
    source = augsearch.export(
        run, "kornia", settings={"normalise": False, "intensity_range": "100,900", "size": 8}
    )
    assert code(source) == code(
        export_source(Policy.load(run), "kornia", (8, 12), channels=1, scale=(100, 900))
    )


def test_a_run_without_weights_keeps_its_scale_and_warns(run):
    (run / "encoder.safetensors").unlink()
    result = command(run, "--to", "kornia")
    assert result.stdout == export_source(Policy.load(run), "kornia", (4, 6), channels=1, scale=(0, 4095))
    assert "no normalisation" in result.stderr


def test_a_runs_policy_file_is_the_policy_alone(run):
    result = command(run / "policy.json", "--to", "torchvision")
    assert result.stdout == plain(Policy.load(run))
    assert f"normalisation, export {run}" in result.stderr


@pytest.mark.parametrize("content", [b"", b"\xff" * 64, serialise(torch.nn.Linear(1, 1))], ids=len)
def test_weights_without_a_card_are_refused(run, content):
    (run / "encoder.safetensors").write_bytes(content)
    with pytest.raises(InputError, match=r"normalisation from .*encoder\.safetensors.*policy\.json"):
        augsearch.export(run, "torchvision")


@pytest.mark.parametrize(("given", "size"), [("48", (48, 48)), ("480x854", (480, 854))])
def test_size(run, given, size):
    assert command("dino", "--to", "torchvision", "--size", given).stdout == plain(
        Policy.load("dino"), size, "dino"
    )
    assert f"v2.Resize({size})" in command(run, "--to", "torchvision", "--size", given).stdout


@pytest.mark.parametrize(
    ("native", "given", "size"),
    [
        ((100, 150), {}, (100, 150)),
        ((1080, 1920), {}, (224, 398)),
        ((2, 3), {}, (4, 6)),
        ((100, 150), {"size": 4}, (4, 6)),
    ],
)
def test_the_default_size_is_the_one_to_train_at(run, imported, native, given, size):
    amend(run, {"native_size": native}, given=given)
    module = imported(augsearch.export(run, "torchvision"))
    assert module.transform(torch.full((1, 9, 9), 900.0))[0].shape == (1, *size)
    assert "trained with this policy at 4x6 px" in module.__doc__


def test_the_source_names_the_size_of_the_verdict(run):
    trained = Trained(encoder="small", size=(20, 30), steps=1)
    verdict = Verdict(
        outcome="better", metric=None, against="crop", gain=1, interval=None, baselines=(), trained=trained
    )
    amend(
        run, {"native_size": (60, 90)}, result=Result(metric="f1", rows=(), method="simclr", verdict=verdict)
    )
    assert "judged this policy at 20x30 px, and did not try it at 60x90" in augsearch.export(run, "kornia")


def test_a_run_that_recorded_less_says_what_it_cannot_know(run):
    amend(run, {"native_size": None, "stored_values": None})
    result = command(run, "--to", "torchvision")
    assert "v2.Resize((4, 6))" in result.stdout
    assert "Give --size" in " ".join(result.stderr.split())
    assert "DICOM" in result.stderr
    assert command(run, "--to", "torchvision", "--size", 8, "--set", "intensity_range=0,99").stderr == ""


def test_a_method_lends_its_views_only_where_training_would_take_them():
    simclr = Policy.load("simclr")
    assert augsearch.export(simclr, "torchvision", method="swav") == plain(
        laid_over(simclr, Policy.load("swav")), method="swav"
    )
    assert augsearch.export(simclr, "torchvision", method="moco") == plain(simclr)


def test_the_loss_is_the_runs_unless_the_user_says_otherwise(run, imported):
    TWO_HEADS.save(run / "policy.json")
    used = {"moco": {"temperature": 0.07, "queue": 30, "hidden_width": 12}}
    amend(run, hyperparameters=used, result=Result(metric="f1", rows=(), method="moco"))

    def constants(**options):
        module = imported(augsearch.export(run, "torchvision", **options))
        return module.Head.__doc__[:4], module.TEMPERATURE, module.HIDDEN_WIDTH, vars(module).get("QUEUE")

    assert constants() == ("MoCo", 0.07, 12, 30)
    assert constants(settings={"temperature": 0.5, "per_method.moco.queue": 9}) == ("MoCo", 0.5, 12, 9)
    assert constants(method="simclr") == ("SimC", 0.2, 256, None)
    amend(run, hyperparameters={"moco": {"temperature": "print(1)"}})
    with pytest.raises(InputError, match=r"(?s)run\.json is not valid.*temperature"):
        constants()


def test_a_policy_file_gets_the_loss_of_the_method_that_found_it():
    found = Policy(views=TWO_HEADS.views, origin={"method": "byol"})
    assert augsearch.export(found, "torchvision") == plain(found, method="byol") != plain(found)


def test_the_two_view_policy_of_a_search_gets_the_runs_scale_and_no_loss(run):
    expected = augsearch.export(run, "torchvision")
    (run / "policy.json").rename(run / "two-views.json")
    TWO_HEADS.save(run / "policy.json")
    assert augsearch.export(run / "two-views.json", "torchvision") == expected
    assert "Learner" not in expected


def test_asking_for_two_views_never_gives_more(run):
    expected = augsearch.export(run, "torchvision")
    (run / "policy.json").rename(run / "two-views.json")
    TWO_HEADS.save(run / "policy.json")
    assert command(run, "--to", "torchvision", "--set", "views=2").stdout == expected
    with pytest.raises(InputError, match="other views than two of one size"):
        augsearch.export(TWO_HEADS, "torchvision", settings={"views": 2})


def test_argmax_and_exclusions():
    found = augsearch.export("dda-svhm", "torchvision", settings={"sampling": "argmax"})
    assert found == plain(argmax(Policy.load("dda-svhm"))) != plain(Policy.load("dda-svhm"))
    thinned = command("crop", "--to", "torchvision", "--set", "exclude=flip_x,crop").stdout
    assert thinned == plain(Policy(views=[View(count=2)], origin=Policy.load("crop").origin))


@pytest.mark.parametrize(("policy", "has_loss"), [("crop", False), ("local-heads", True)])
def test_writing_a_file_says_its_size_and_what_to_import(tmp_path, policy, has_loss):
    result = command(policy, "--to", "torchvision", "--size", "48x64", "--out", tmp_path / "augmentation.py")
    assert "48x64 pixels" in result.stderr
    assert ("Learner" in result.stdout) == has_loss


def test_out_is_written_once_and_never_overwritten(tmp_path):
    path = tmp_path / "new" / "augmentation.py"
    for _ in range(2):
        printed = json.loads(command("crop", "--to", "torchvision", "--out", path, "--json").stdout)
        assert printed == {"source": plain(Policy.load("crop")), "path": str(path)}
    refused = command("simclr", "--to", "torchvision", "--out", path)
    assert (refused.exit_code, path.read_text()) == (2, printed["source"])
    assert "exists, with other content" in refused.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--to", "keras"], "Choose from: albumentations, kornia, lightly, torchvision"),
        (["--to", "kornia", "--size", "big"], "64x112"),
        (
            ["--to", "kornia", "--method", "crop"],
            "Choose from: byol, closed-form, dino, moco, nnclr, simclr, simsiam, supervised, swav",
        ),
        (["--to", "kornia", "--set", "exclude=flipx"], "Did you mean 'flip_x'"),
        (["--to", "kornia", "--out", "kornia.py"], "would hide the module kornia"),
        (["--to", "kornia", "--out", "."], "is a folder"),
    ],
)
def test_wrong_input_exits_with_the_cause(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    result = command("simclr", *words)
    assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in result.stderr
