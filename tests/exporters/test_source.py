"""The text of an export, and what is refused."""

import ast
import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from augsearch import InputError, register_operation
from augsearch.augment import functions
from augsearch.exporters.code import WIDTH
from augsearch.exporters.loss import Loss
from augsearch.exporters.source import export_source
from augsearch.exporters.targets import target_names
from augsearch.exporters.trained import TrainedInput
from augsearch.methods.catalogue import method_names
from augsearch.methods.defaults import SHARED_DEFAULTS
from augsearch.policy import operations
from augsearch.policy.presets import preset_names
from augsearch.policy.schema import Policy, operations_in
from augsearch.runs.stored_values import PixelArray, StoredValues
from tests.exporters.views import TARGETS, every_operation, one_step, picture, reference, views_of

SIZE = (20, 28)
DICOM_RUNS = [
    TrainedInput(
        channels=1,
        scale=(-160, 239),
        size=(8, 8),
        stored=StoredValues(is_eight_bit=False, scale_from="files", has_dicom=True, pixel_array=shared),
    )
    for shared in (None, PixelArray(black=864, white=1263, rescaled_from="signed"))
]
OWN_MODULE = """
def gamma(images, magnitudes):
    return 1.5 * images.pow_(magnitudes.view(-1, 1, 1, 1)).double()

def blur(images, magnitudes):
    return images - magnitudes.view(-1, 1, 1, 1)
"""


@pytest.fixture
def own_operations(monkeypatch, imported):
    """A user's module, whose operations are forgotten after the test."""
    monkeypatch.setattr(operations, "_REGISTRY", dict(operations._REGISTRY))
    monkeypatch.setattr(functions, "_FUNCTIONS", dict(functions._FUNCTIONS))
    monkeypatch.setattr(functions, "_OWN", {})
    module = imported(OWN_MODULE, "my_operations")
    register_operation("gamma", module.gamma, neutral=1, bounds=(0.5, 2))
    register_operation("dim", module.blur, neutral=0, bounds=(0, 1))


def test_every_target_is_tested():
    assert target_names() == sorted(TARGETS)


@pytest.mark.parametrize("target", TARGETS)
def test_every_built_in_operation_has_an_exported_form(target):
    for view in every_operation().views:
        try:
            export_source(Policy(views=[view]), target, SIZE, channels=3)
            export_source(Policy(views=[view]), target, SIZE, channels=5)
        except InputError:
            (name,) = operations_in(Policy(views=[view]))
            file = "albumentations" if target == "albumentations" else "tensors"
            pytest.fail(f"{name} has no form in {target}: define {name}() in exporters/templates/{file}.py.")


def test_exports_are_clean_python(tmp_path):
    """No unused or missing name, no unsorted import and no long line."""
    policies = [every_operation(), *map(Policy.load, preset_names())]
    bands = {"channels": 40, "normalisation": ((1 / 3,) * 40, (1 / 7,) * 40), "scale": (-1000, 3000)}
    many = Policy(views=[{"count": 2, "heads": ["all", "a" * 24]}, {"count": 40, "relative_size": 0.5}])
    losses = [Loss(method, SHARED_DEFAULTS.model_dump()) for method in method_names()]
    for target in TARGETS:
        sources = [export_source(policy, target, (480, 854)) for policy in policies]
        sources += [export_source(policies[1], target, SIZE, channels=1, run=run) for run in DICOM_RUNS]
        sources += [export_source(many, target, (480, 854), loss=loss) for loss in losses]
        for number, source in enumerate([*sources, export_source(every_operation(), target, SIZE, **bands)]):
            assert "augsearch" not in source
            (tmp_path / f"{target}_{number}.py").write_text(source)
    rules = ["--isolated", "--no-cache", "--select=E,W,F,I,B", f"--line-length={WIDTH}"]
    linted = subprocess.run(
        [sys.executable, "-m", "ruff", "check", *rules], cwd=tmp_path, capture_output=True
    )
    assert linted.returncode == 0, linted.stdout.decode()


def test_a_file_holds_only_what_its_policy_uses():
    source = export_source(Policy.load("crop"), "lightly", (32, 32))
    assert re.findall(r"^class (\w+)", source, re.MULTILINE) == ["ByType", "Rank", "View", "MultiView"]
    assert source.endswith(
        "to_unit = ByType(3)\n"
        "\n"
        "view = View([\n"
        "    v2.RandomResizedCrop((32, 32), scale=(0.08, 1.0)),\n"
        "    v2.RandomHorizontalFlip(p=0.5),\n"
        "], to_unit)\n"
        "\n"
        "transform = MultiView([view, view])\n"
    )


@pytest.mark.parametrize("target", TARGETS)
def test_the_first_lines_say_how_to_add_a_normalisation_and_it_works(imported, target):
    source = export_source(one_step("flip_x"), target, SIZE)
    advice = re.search(r"There is no normalisation\..*\n`(.*)`", "\n".join(source.splitlines()[:4]))[1]
    edited = source.replace("Flip(p=1.0)", f"Flip(p=1.0), {advice}")
    transform = imported(f"mean, std = (0.5,) * 3, (0.25,) * 3\n{edited}").transform
    torch.testing.assert_close(
        views_of(transform, target, picture()), [(picture().flip(2) / 255 - 0.5) / 0.25]
    )


@pytest.mark.parametrize(
    ("version", "jitter"), [("2.5.1", lambda self, hue_range: None), ("2.0.12", lambda self, hue: None)]
)
def test_albumentationsx_is_refused_at_import(imported, monkeypatch, version, jitter):
    other = SimpleNamespace(__version__=version, ColorJitter=type("ColorJitter", (), {"__init__": jitter}))
    monkeypatch.setitem(sys.modules, "albumentations", other)
    with pytest.raises(ImportError, match=f"found AlbumentationsX {version}.*albumentations==2.0.8"):
        imported(export_source(Policy.load("crop"), "albumentations", SIZE))


def test_the_docstring_states_input_and_output():
    source = export_source(Policy.load("swav"), "albumentations", (224, 448), channels=1, scale=(0, 4095))
    words = " ".join(ast.get_docstring(ast.parse(source)).split())
    assert "one grey image, as an array [H, W, 1]" in words
    assert "0 is black and 4095 is white" in words
    assert "2 x float32 array [224, 448, 1], then 6 x float32 array [96, 192, 1], in 0..1" in words


@pytest.mark.parametrize(
    "text",
    ['"""\nraise SystemExit\n"""', "a\rraise SystemExit", "\\", "\x00\x1b[2J\u2028\ud800", "coding: utf-7"],
)
def test_an_origin_stays_text(text):
    plain = Policy.load("crop")
    marked = plain.model_copy(
        update={"origin": {"preset": text, "source": 9 * text, "data": "/home/me/patients"}}
    )
    source = export_source(marked, "torchvision", SIZE)
    assert ast.dump(ast.parse(source.encode())) == ast.dump(
        ast.parse(export_source(plain, "torchvision", SIZE))
    )
    assert source.replace("\n", "").isprintable()
    assert "patients" not in source


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.usefixtures("own_operations")
def test_own_operations_are_imported_and_hide_no_other_name(imported, target):
    steps = [("gamma", (0.7, 0.7)), ("dim", (0.3, 0.3)), ("blur", (0.05, 0.05))]
    policy = Policy(views=[one_step(*step).views[0] for step in steps])
    source = export_source(policy, target, SIZE)
    assert "from my_operations import gamma as own_gamma\n" in source
    found = views_of(imported(source).transform, target, picture())
    torch.testing.assert_close(found, [view[0] for view in reference(policy, SIZE, picture())])


@pytest.mark.parametrize(
    ("defined_in", "cause"),
    [
        (("__main__", "gamma"), "a script or a notebook"),
        (("my_operations", "<lambda>"), "'<lambda>' is no top-level function"),
        (("my_operations", "Camera.gamma"), "'Camera.gamma' is no top-level function"),
        (("my-operations", "gamma"), "cannot name its module, 'my-operations'"),
        (("os; print(1)", "gamma"), "cannot name its module"),
    ],
)
@pytest.mark.usefixtures("own_operations")
def test_an_operation_that_cannot_be_imported_is_refused(defined_in, cause):
    operations.add_operation(replace(operations.operation("gamma"), defined_in=defined_in))
    with pytest.raises(InputError, match=rf"'gamma'.*{cause}.*settings=..operation_modules"):
        export_source(one_step("gamma", (1, 2)), "kornia", SIZE)


@pytest.mark.parametrize("target", TARGETS)
def test_a_built_in_operation_without_a_form_is_refused(monkeypatch, target):
    monkeypatch.setitem(operations._REGISTRY, "fog", replace(operations.operation("noise"), name="fog"))
    with pytest.raises(InputError, match=f"'fog' has no form in {target}.*exclude.: .fog"):
        export_source(one_step("fog", (0, 1)), target, SIZE)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"target": "korina"}, "Did you mean 'kornia'"),
        ({"size": (0, 8)}, "whole pixels"),
        ({"channels": 0}, "1 or more"),
        ({"target": "albumentations", "channels": 200}, "up to 128 channels.*torchvision or kornia"),
        ({"scale": (5, 5)}, "lower first"),
        ({"normalisation": ((0.5,), (0.5,))}, "each of 3 channels"),
        ({"normalisation": ((0.5,) * 3, (0.0,) * 3)}, "positive standard deviation"),
    ],
)
def test_wrong_arguments_are_named(wrong, message):
    with pytest.raises(InputError, match=message):
        export_source(Policy.load("crop"), **{"target": "kornia", "size": SIZE} | wrong)
