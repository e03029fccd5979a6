import pytest

from augsearch import InputError
from augsearch.settings.assignments import parse_assignments
from augsearch.settings.loading import load_settings, recipe_names
from augsearch.settings.model import has_role
from augsearch.settings.roles import Role


def from_shell(*assignments, **layers):
    return load_settings(overrides=parse_assignments(assignments), **layers)


def test_set_beats_config_which_beats_the_recipe(tmp_path):
    config = tmp_path / "mine.toml"
    config.write_text("batch_size = 32\nsize = 24\n[evolve]\npopulation = 6\n")
    settings = from_shell("size=16", recipe="evolve-paper", config=config)
    assert (settings.size, settings.batch_size, settings.encoder) == (16, 32, "six-conv")
    assert (settings.evolve.population, settings.evolve.generations) == (6, 10)


def test_steps_replace_the_epochs_of_a_recipe():
    settings = from_shell("steps=5", recipe="evolve-paper")
    assert (settings.steps, settings.epochs) == (5, None)


@pytest.mark.parametrize(
    ("assignment", "key", "value"),
    [
        ("budget=90s", "budget", 90),
        ("budget=1h30m", "budget", 5400),
        ("budget=2.5 Minutes", "budget", 150),
        ("size=64", "size", 64),
        ("size=32X56", "size", [32, 56]),
        ("size=[32, 56]", "size", [32, 56]),
        ("exclude=flip_x, hue", "exclude", ["flip_x", "hue"]),
        ('exclude=["flip_x", "hue"]', "exclude", ["flip_x", "hue"]),
        ("target=007", "target", ["007"]),
        ("bounds.rotate=[0,10]", "bounds.rotate", [0, 10]),
        ("bounds.rotate=0,10", "bounds.rotate", [0, 10]),
        ("finetune.hidden_widths=64,32", "finetune.hidden_widths", [64, 32]),
        (" encoder = 'resnet18' ", "encoder", "resnet18"),
        ("metric=mAP", "metric", "map"),
        ("inline=True", "inline", True),
        ("per_method.swav.learning_rate=1e-3", "per_method.swav.learning_rate", 0.001),
    ],
)
def test_values_as_people_type_them(assignment, key, value):
    assert from_shell(assignment).by_key()[key] == value


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["stpes=4"], "Did you mean 'steps'"),
        (["dda=4"], "Unknown setting 'dda'"),
        (["steps"], "key=value"),
        (["steps=0"], "steps: .*greater than 0"),
        (["budget=10"], "with its unit"),
        (["size=big"], "64x112"),
        (["learning_rate=nan"], "finite"),
        (["steps=4", "epochs=2"], "Set one of them"),
        (["dda.batch_size=16"], "batches of 18 or more"),
        (["verdict.seeds=2"], "greater than or equal to 3"),
    ],
)
def test_bad_values_name_the_cause(assignments, message):
    with pytest.raises(InputError, match=message):
        from_shell(*assignments)


def test_true_is_not_a_number():
    with pytest.raises(InputError, match="steps"):
        load_settings(overrides={"steps": True})


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    config = tmp_path / "mine.toml"
    config.write_bytes(b"\xef\xbb\xbfsteps = 7\r\n[dda]\r\nstages = 2\r\n")
    assert load_settings(config=config) == from_shell("steps=7", "dda.stages=2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"encoder = resnet18", "text in quotes"),
        ("steps = 1".encode("utf-16"), "Save it as UTF-8"),
        (b" " * 2**21, "1 MB"),
    ],
    ids=["unquoted", "utf-16", "huge"],
)
def test_a_bad_file_names_the_cause(tmp_path, content, message):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_settings(config=tmp_path / "mine.toml")


@pytest.mark.parametrize("recipe", recipe_names())
def test_settings_survive_the_round_trip_through_run_json(recipe):
    settings = from_shell("bounds.crop=[0.5,1]", "budget=2m", "size=8x12", recipe=recipe)
    assert settings.updated({}) == settings


def test_a_plain_key_displaces_the_recipes_value_for_each_method():
    settings = load_settings(
        "evolve-paper", overrides={"hidden_width": 32, "per_method.swav.hidden_width": 8}
    )

    assert (settings.hidden_width, settings.per_method["byol"].hidden_width) == (32, None)
    assert (settings.per_method["swav"].hidden_width, settings.per_method["byol"].predictor_width) == (
        8,
        1024,
    )


@pytest.mark.parametrize("section", ["finetune", "probe", "segment"])
def test_epochs_that_are_set_displace_a_files_steps(tmp_path, section):
    (tmp_path / "settings.toml").write_text(f"{section}.steps = 7")
    chosen = getattr(load_settings(None, tmp_path / "settings.toml", {f"{section}.epochs": 2}), section)
    assert (chosen.steps, chosen.epochs) == (None, 2)


@pytest.mark.parametrize(
    ("key", "role", "expected"),
    [
        ("dda.encoder", Role.PATH, True),
        ("dda.encoder", Role.COUNT, False),
        ("evolve.genes", Role.SEARCH, True),
        ("landscape.points", Role.NO_RESULT, True),
        ("finetune.steps", Role.COUNT, False),
        ("bounds.rotate", Role.NO_RESULT, False),
    ],
)
def test_a_setting_has_its_own_roles_and_its_sections(key, role, expected):
    assert has_role(key, role) is expected


def test_a_name_may_be_given_as_a_number():
    assert load_settings(overrides={"mask_ignore": 255}).mask_ignore == ("255",)
