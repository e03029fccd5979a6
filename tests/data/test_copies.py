import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageEnhance, ImageOps
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist
from sklearn.metrics import roc_auc_score

from augsearch.data.cache import thumbnails as thumbnails_module
from augsearch.data.cache.thumbnails import appearance, load_thumbnails, thumbnail
from augsearch.data.copies.clusters import copy_clusters
from augsearch.data.copies.finding import find_copies
from augsearch.data.copies.names import named_families
from augsearch.data.copies.neighbours import Index, unit
from augsearch.data.decode.format import Picture
from augsearch.data.discover.listing import list_images
from augsearch.settings.data import DataSettings


def image_of(values):
    return Image.fromarray(np.asarray(values).clip(0, 255).astype(np.uint8))


def scene(rng, side=80):
    """With detail at several scales, as a photograph has."""
    layers = [image_of(rng.uniform(0, 255, (cells, cells, 3))) for cells in (3, 8, 20)]
    return image_of(
        np.mean([layer.resize((side, side), Image.Resampling.BICUBIC) for layer in layers], axis=0)
    )


def resaved(image, quality):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def thumbnails_of(images):
    return np.concatenate([thumbnail(Picture(np.atleast_3d(np.asarray(image)))) for image in images])


def groups_of(thumbnails, names=None):
    """For each row, the first row that confirmed pairs connect it with."""
    count = len(thumbnails)
    pairs = find_copies(thumbnails, names or [f"{row}.png" for row in range(count)]).confirmed
    labels = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (count, count)))[1]
    return np.unique(labels, return_index=True)[1][labels].tolist()


CHANGES = {
    "identical": lambda image: image,
    "resaved": lambda image: resaved(image, 50),
    "stretched": lambda image: image.resize((130, 50)),
    "mirrored": ImageOps.mirror,
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_270),
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.25),
    "grey": ImageOps.grayscale,
    "rotated": lambda image: image.rotate(-12, Image.Resampling.BILINEAR),
    "rotated far and mirrored": lambda image: ImageOps.flip(image.rotate(125, Image.Resampling.BILINEAR)),
    "cropped": lambda image: image.crop((9, 2, 77, 70)),
    "shifted": lambda image: image.rotate(0, translate=(5, -4)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_joins_its_source_and_nothing_else(change):
    rng = np.random.default_rng(1)
    images = [scene(rng) for _ in range(30)]
    copies = [CHANGES[change](image) for image in images[:10]]
    assert groups_of(thumbnails_of(images + copies)) == [*range(30), *range(10)]


def test_many_copies_of_each_source_form_one_group_in_any_order():
    rng = np.random.default_rng(2)
    thumbnails = thumbnails_of(
        [change(image) for image in [scene(rng) for _ in range(8)] for change in CHANGES.values()]
    )
    sources = np.arange(8).repeat(len(CHANGES))
    for order in (np.arange(len(sources)), rng.permutation(len(sources))):
        groups = groups_of(thumbnails[order])
        assert len(set(groups)) == 8
        assert (sources[order][groups] == sources[order]).all()


def test_small_smooth_images_are_known_after_resaving():
    rng = np.random.default_rng(3)
    images = [image_of(rng.uniform(0, 255, (5, 5, 3))).resize((20, 20)) for _ in range(60)]
    assert groups_of(thumbnails_of(images + [resaved(image, 80) for image in images])) == [*range(60)] * 2


def disc(rng):
    return image_of(255 * (rng.uniform(6, 22) - np.hypot(*np.mgrid[-24:24, -24:24])))


def framed(rng):
    image = scene(np.random.default_rng(0))
    image.paste(scene(rng, 24), (28, 28))
    return image


def template_with_noise(rng):
    return image_of(rng.normal(scene(np.random.default_rng(rng.integers(3)), 32), 6))


def panned(rng):
    left = rng.uniform(0, 240)
    return scene(np.random.default_rng(0), 32).resize((320, 320)).crop((left, 0, left + 80, 80))


@pytest.mark.parametrize(
    ("draw", "largest"), [(framed, 1), (template_with_noise, 1), (disc, 10), (panned, 24)]
)
def test_look_alikes_do_not_melt_into_one_group(draw, largest):
    rng = np.random.default_rng(4)
    assert np.bincount(groups_of(thumbnails_of([draw(rng) for _ in range(150)]))).max() <= largest


def test_noisy_stripes_are_no_copies(stripes):
    rng = np.random.default_rng(12)
    waves = np.sin(np.arange(32) * rng.uniform(0.5, 1, (300, 1, 1)) + rng.uniform(0, 7, (300, 1, 1)))
    checks = 128 + 50 * (waves + waves[::-1].mT) + rng.normal(0, 8, (300, 32, 32))
    for images in (stripes(300, 3)[0], checks):
        found = find_copies(thumbnails_of(map(image_of, images)), [""] * 300)
        assert len(found.confirmed) == 0
        assert len(np.unique(found.suspected)) <= 6


@pytest.mark.parametrize(("sources", "copies", "others"), [(1, 15, 284), (1, 40, 259), (20, 10, 0)])
def test_pictures_that_were_saved_many_times(sources, copies, others):
    rng = np.random.default_rng(13)
    images = [scene(rng, 40) for _ in range(sources + others)]
    images += [resaved(image, 95 - 45 * n // copies) for n in range(copies) for image in images[:sources]]
    expected = [*range(sources + others), *[*range(sources)] * copies]
    clusters = copy_clusters(thumbnails_of(images), classes=[source % 2 for source in expected])
    assert clusters.confirmed.tolist() == expected


def photographed(product, rng, defect=None):
    values = rng.normal(product, 2)
    if defect:
        y, x = rng.integers(4, 70, 2)
        values[y : y + 5, x : x + 5] += defect
    return image_of(values)


@pytest.mark.parametrize("defect", [-90, 70])
def test_a_defect_on_a_product_makes_another_picture(defect):
    rng = np.random.default_rng(14)
    products = [scene(rng) for _ in range(20)]
    images = [photographed(product, rng, each) for each in (None, defect) for product in products]
    clusters = copy_clusters(thumbnails_of(images))
    assert clusters.confirmed.tolist() == [*range(40)]
    assert clusters.suspected.tolist() == [*range(20)] * 2


def test_the_frames_of_a_fixed_camera_stay_apart():
    rng = np.random.default_rng(15)
    view = scene(rng)
    clusters = copy_clusters(thumbnails_of([photographed(view, rng, 70 * (n % 2)) for n in range(120)]))
    assert clusters.confirmed.tolist() == [*range(120)]
    assert np.bincount(clusters.suspected).max() <= 3


def test_labels_tell_of_a_defect_too_faint_for_a_thumbnail():
    rng = np.random.default_rng(16)
    products = [scene(rng) for _ in range(10)]
    thumbnails = thumbnails_of([photographed(each, rng, n % 2) for n in range(4) for each in products])
    assert copy_clusters(thumbnails).confirmed.tolist() == [*range(10)] * 4
    clusters = copy_clusters(thumbnails, classes=[row // 10 % 2 for row in range(40)])
    assert clusters.confirmed.tolist() == [*range(40)]
    assert clusters.suspected.tolist() == [*range(10)] * 4


def test_no_class_is_swallowed_by_its_template_or_its_names():
    rng = np.random.default_rng(17)
    templates = [scene(rng) for _ in range(5)]
    images = [photographed(template, rng) for template in templates for _ in range(8)]
    images += [scene(rng) for _ in range(7)]
    thumbnails = thumbnails_of([*images, images[-1]])
    names = [*(f"{row}.png" for row in range(40)), *(f"c5_aug{n}.png" for n in range(8))]
    assert len(set(copy_clusters(thumbnails, names).suspected)) == 6
    for clusters in copy_clusters(thumbnails, names, [row // 8 for row in range(48)]):
        assert clusters.tolist() == [*range(47), 46]


def test_colours_that_changed_places_are_no_copy():
    grey = np.asarray(scene(np.random.default_rng(18)).convert("L"))[..., None]
    tint = np.linspace(-1, 1, 80)[:, None, None] * (40, -20, 0)
    assert groups_of(thumbnails_of([image_of(grey + each * tint) for each in (1, -1, 0.8)])) == [0, 1, 0]


def test_a_copy_is_found_among_look_alikes():
    rng = np.random.default_rng(5)
    images = [framed(rng) for _ in range(40)]
    assert groups_of(thumbnails_of([*images, resaved(ImageOps.mirror(images[7]), 90)])) == [*range(40), 7]


def test_one_texture_in_other_colours_is_no_copy():
    texture = np.asarray(scene(np.random.default_rng(6)).convert("L"))[..., None]
    tints = [(1, 0.4, 0.4), (0.4, 1, 0.4), (0.4, 0.4, 1), (0.95, 0.42, 0.4)]
    assert groups_of(thumbnails_of([image_of(texture * tint) for tint in tints])) == [0, 1, 2, 0]


def test_blank_images_cost_one_pair_each_and_match_only_their_like():
    blanks = thumbnails_of([Image.new("L", (9, 9), level) for level in (0, 90, 91)])
    found = find_copies(blanks[[0] * 5000 + [1, 2]], ["a.png"] * 5002)
    assert found.confirmed.tolist() == [[0, row] for row in range(1, 5000)]
    assert find_copies(blanks[:0], []).confirmed.shape == (0, 2)


def test_names_alone_only_raise_suspicion():
    rng = np.random.default_rng(7)
    first, other = scene(rng), scene(rng)
    found = find_copies(
        thumbnails_of([first, other, first.rotate(30, Image.Resampling.BILINEAR)]),
        ["leaf.png", "leaf_aug1.png", "leaf_aug2.png"],
    )
    assert [sorted(pair) for pair in found.confirmed.tolist()] == [[0, 2]]
    assert found.suspected.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    "names",
    [
        [f"train/images/owl_png.rf.{'a1' * 16}.jpg", f"valid/images/owl_png.rf.{'b2' * 16}.jpg"],
        [f"o/owls_original_barn.JPG_{digit * 8}-1111-2222-3333-{'4' * 12}.JPG" for digit in "ab"],
        ["owl.jpg", "owl - Copy.jpg", "owl - Copy (2).jpg", "owl copy 3.jpg", "Copy of owl.jpg"],
        ["x7_aug3.png", "x7_hflip.png", "x7_flip_rot90.png", "rotated_x7.png", "x7_orig.png"],
        ["clip1.avi#4", "clip1_flipped.avi#4"],
    ],
)
def test_names_that_declare_copies(names):
    assert [sorted(family) for family in named_families(names)] == [list(range(len(names)))]


@pytest.mark.parametrize(
    "names",
    [
        ["IMG.jpg", "IMG (1).jpg", "IMG (2).jpg"],
        ["cat/1.jpg", "dog/1_flip.jpg"],
        ["train/1.jpg", "test/1.jpg"],
        ["grape_black_rot_1.jpg", "grape_black_rot_2.jpg"],
        ["endoscopy1.png", "endoscopy2.png", "endos.png"],
        [f"class2_aug{number}.png" for number in range(40)],
        ["clip1_flipped.avi#4", "clip1_flipped.avi#5"],
    ],
)
def test_names_that_do_not(names):
    assert named_families(names) == []


def test_the_stored_format_by_hand():
    values = np.full((32, 32, 3), 51, np.uint8)
    values[:8, 24:] = 255, 0, 0
    (row,) = thumbnail(Picture(values, stored_size=(64, 48)))
    assert row.nbytes == 1092
    assert row["size"].tolist() == [64, 48]
    assert row["range"].tolist() == pytest.approx([0.2, 0.299])
    assert (row["grey"] == values[..., 0] // 255 * 255).all()
    assert row["colour"][0, 2:].tolist() == [[51, 51, 51], [255, 0, 0]]


def test_files_of_any_depth_match_and_unreadable_ones_match_nothing(tmp_path):
    rng = np.random.default_rng(8)
    grey, bands = np.asarray(scene(rng).convert("L")), np.dstack([scene(rng), scene(rng)])
    floats = (grey / 255).astype(np.float32)
    floats[0, 0] = np.nan
    image_of(grey).save(tmp_path / "a.png")
    Image.fromarray(grey.astype(np.uint16) * 16).save(tmp_path / "b.png")
    tifffile.imwrite(tmp_path / "c.tif", floats)
    image_of(grey).resize((700, 500)).save(tmp_path / "d.jpg")
    for name, values in {"e": bands, "f": bands[::-1]}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", values, photometric="minisblack", planarconfig="contig")
    for name in ("g.png", "g_flip.png"):
        (tmp_path / name).write_bytes(b"no image")
    catalog = list_images(tmp_path, DataSettings())
    thumbnails, names = load_thumbnails(catalog, DataSettings()), [item.name for item in catalog.items]
    assert groups_of(thumbnails, names) == [0, 0, 0, 0, 4, 4, 6, 7]
    assert not len(find_copies(thumbnails, names).suspected)


def test_an_added_file_changes_no_other_thumbnail_and_is_decoded_alone(tmp_path, monkeypatch):
    rng = np.random.default_rng(9)
    for name in "bcd":
        scene(rng).save(tmp_path / f"{name}.png")
    before = load_thumbnails(list_images(tmp_path, DataSettings()), DataSettings())
    scene(rng, 200).convert("L").save(tmp_path / "a.png")
    decoded = []
    monkeypatch.setattr(
        thumbnails_module, "thumbnail", lambda picture: decoded.append(1) or thumbnail(picture)
    )
    after = load_thumbnails(list_images(tmp_path, DataSettings()), DataSettings())
    assert after[1:].tobytes() == before.tobytes()
    assert after["size"][0].tolist() == [200, 200]
    assert len(decoded) == 1


def test_appearance_puts_the_images_of_one_slide_together():
    rng = np.random.default_rng(10)
    stains = rng.uniform(0.5, 1, (6, 3)).repeat(5, axis=0)
    points = appearance(thumbnails_of([image_of(np.asarray(scene(rng)) * stain) for stain in stains]))
    same = pdist(stains) == 0
    # The chance that two images of one slide lie closer than two strangers.
    assert roc_auc_score(same, -pdist(points)) > 0.8


def test_the_index_agrees_with_an_exhaustive_search_outside_the_group():
    rng = np.random.default_rng(11)
    points = unit(rng.normal(size=(3000, 8)).astype(np.float32))
    rows = np.arange(3000)
    groups = np.where(points[:, 0] > 0.7, 0, rows)
    scores = np.where(groups[:, None] == groups, -1, points @ points.T)
    found = Index(points).nearest(points, rows, groups, 1)[:, 0]
    assert (groups[found] != groups).all()
    assert np.mean(found == scores.argmax(axis=1)) > 0.95
