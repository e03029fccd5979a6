"""Labels are random, so only a leak can lift a score above chance. Each kind is planted in turn."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance

import augsearch

SOURCES, EACH = 100, 3


def picture(rng, cells=5):
    return Image.fromarray(rng.integers(0, 256, (cells, cells, 3), np.uint8)).resize((32, 32), Image.BICUBIC)


def another_of_the_patient(source, rng, n):
    """Like the others in colour, and no copy of them."""
    tint = Image.new("RGB", source.size, source.getpixel((16, 16)))
    return Image.blend(Image.blend(source, tint, 0.5), picture(rng, 8), 0.15)


def unchanged(source, rng, n):
    return source


def mirrored_and_resized(source, rng, n):
    return source.transpose([0, 1, 3][n]).resize((40 + 8 * n,) * 2)


def augmented(source, rng, n):
    return ImageEnhance.Brightness(source.crop((n, n, 32 - n, 32 - n))).enhance(rng.uniform(0.95, 1.05))


def serial(s, n):
    return f"{(EACH * s + n) * 7919 % 10007:05}"


# How each of a source's images is made, its file, and its further cells in the table.
LEAKS = {
    "identical copies": (unchanged, lambda s, n: f"{serial(s, n)}.png", None),
    "copies saved again": (unchanged, lambda s, n: f"{serial(s, n)}.{('png', 'jpg', 'webp')[n]}", None),
    "mirrored and resized copies": (mirrored_and_resized, lambda s, n: f"{serial(s, n)}.png", None),
    "augmented copies": (augmented, lambda s, n: f"a{s}_png.rf.{int(serial(s, n)):032x}.jpg", None),
    "patients in folders": (another_of_the_patient, lambda s, n: f"{s:04}/{n}.png", None),
    "patients in file names": (another_of_the_patient, lambda s, n: f"K{s}-{n}.png", None),
    "patients in a column": (
        another_of_the_patient,
        lambda s, n: f"{serial(s, n)}.png",
        lambda s, n: {"herd": f"h{s}"},
    ),
    "a given split that divides patients": (
        another_of_the_patient,
        lambda s, n: f"{serial(s, n)}.png",
        lambda s, n: {"mrn": s, "split": "test" if s < 30 and n == 0 else "train"},
    ),
    "a given split that divides copies": (
        unchanged,
        lambda s, n: f"{serial(s, n)}.{('png', 'jpg', 'webp')[n]}",
        lambda s, n: {"split": "test" if s < 30 and n == 0 else "train"},
    ),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_random_labels_score_at_chance(tmp_path, leak):
    make, name_of, cells_of = LEAKS[leak]
    rng, rows = np.random.default_rng(0), []
    for s, label in enumerate(rng.permutation(SOURCES) % 4):
        source = picture(rng)
        for n in range(EACH):
            path = tmp_path / "images" / name_of(s, n)
            path.parent.mkdir(parents=True, exist_ok=True)
            make(source, rng, n).save(path, quality=90)
            rows.append(
                {"path": name_of(s, n), "label": "wxyz"[label], **(cells_of(s, n) if cells_of else {})}
            )

    def score(rows, **options):
        lines = [rows[0], *(row.values() for row in rows)]
        (tmp_path / "t.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
        return augsearch.evaluate(tmp_path / "images", "untrained", labels=tmp_path / "t.csv", **options)[
            "score"
        ]

    # Chance is 25, and 20 test sources leave a standard error of 10.
    assert score(rows) < 50
    leaking = [
        row | {"split": "test" if n % EACH == 0 and n < 30 * EACH else "train"} for n, row in enumerate(rows)
    ]
    if "mirrored" not in leak:  # An untrained encoder cannot tell that a mirror image is the same picture.
        assert score(leaking, group_by="none", settings={"leaks": "keep"}) > 70
