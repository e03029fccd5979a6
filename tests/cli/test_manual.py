"""The commands and links of the README and the manual. Commands run on tiny data, for a few steps."""

import re
import shlex
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.main import get_command
from typer.testing import CliRunner

from augsearch.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TINY = "inline=true steps=2 size=16 batch_size=8 device=cpu threads=1 finetune.steps=2 segment.steps=2"
SHORTENED = {
    "search": f"{TINY} encoder=small parts=false auto.rounds=0 evolve.population=3 evolve.generations=0 "
    "evolve.finalists=1 evolve.finalist_seeds=1",
    "explain": "landscape.points=3 landscape.images=8 finetune.steps=2",
    "select": "init=untrained size=16",
    **dict.fromkeys(("compare", "pretrain", "evaluate"), TINY),
}
NEEDS_A_NETWORK = re.compile(r"--cluster|in1k")


def commands():
    blocks = (
        block
        for page in PAGES
        for block in re.findall(r"```\w*\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    )
    lines = (line for block in blocks for line in block.replace("\\\n", " ").splitlines())
    # The page on the cache sets prose beside its commands.
    return sorted(
        {
            shlex.join(shlex.split(line, comments=True)[1:])
            for line in lines
            if line.startswith("augsearch ") and not line.startswith("augsearch cache")
        }
    )


def run(line):
    """Drawing a report takes longer than these runs do, so only explain does."""
    typed = shlex.split(re.sub(r"--budget \S+|--set epochs=\S+", "", line))
    words = [str(each) for word in typed for each in (sorted(Path().glob(word)) if "*" in word else [word])]
    settings = [f"--set={each}" for each in SHORTENED.get(words[0], "").split()]
    with mock.patch("augsearch.experiment.running.write_report"):
        result = CliRunner().invoke(app, [*words, *settings], catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def study(stripes, stripes_file, tmp_path_factory):
    folder, (images, labels) = tmp_path_factory.mktemp("study"), stripes(60, 0)
    for number, image in enumerate(images):
        mask = np.uint8(255 * (image[..., 0] > 128))
        for place, pixels in (("frames", image), ("polyps/images", image), ("polyps/masks", mask)):
            (folder / place).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / place / f"{number}.png")
    table = {"path": [f"{n}.png" for n in range(60)], "video": np.arange(60) // 6, "hook": labels}
    pd.DataFrame(table).to_csv(folder / "tools.csv", index=False)
    for name in ("cells.npz", "cifar10_12k.npz"):
        shutil.copy(stripes_file, folder / name)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("pretrain frames --labels tools.csv --group-by video --policy crop --out runs/tools")
        run("pretrain frames --no-labels --policy crop --out runs/unlabelled")
        run("pretrain polyps --policy crop --out runs/polyps")
        run("pretrain cells.npz --method supervised --policy crop --out runs/classifier")
        for name, seed in (("cells", 0), ("cells-1", 1), ("cells-2", 2)):
            run(f"search cells.npz --strategy random --seed {seed} --out runs/{name}")
    return folder


@pytest.mark.parametrize("line", commands(), ids=lambda line: line[:60])
def test_a_command_of_the_manual_works(line, study, tmp_path, monkeypatch):
    name, *words = shlex.split(line)
    if NEEDS_A_NETWORK.search(line):
        assert get_command(app).commands[name].make_context(name, words).params["data"]
        return
    monkeypatch.chdir(shutil.copytree(study, tmp_path / "study"))
    if "--out" in words:
        shutil.rmtree(words[words.index("--out") + 1], ignore_errors=True)
    run(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
