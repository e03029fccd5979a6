"""Every built-in operation, from its record, with a picture of it across its magnitudes."""

import numpy as np

from augsearch.policy.operations import operations
from tools.reference.definitions import DEFINITIONS

SIDE, GAP, CAPTION, STEPS = 128, 4, 20, 5


def facts():
    return {
        "operations": [
            {"record": each, "definition": DEFINITIONS[each.name], "shown": magnitudes_of(each)}
            for each in operations()
            if not each.is_own
        ]
    }


def magnitudes_of(record):
    """Evenly over what a search tries, except for the one that would repeat the original."""
    if not record.has_magnitude:
        return []
    low, high = record.search_range
    low = -high if record.signed else low
    values = np.linspace(low, high, STEPS)
    values = values.round() if record.unit == "bits" else values
    return [float(f"{value:.2g}") for value in values if abs(value - record.neutral) > 1e-9]


def draw_gallery(folder):
    import torch
    from PIL import Image, ImageDraw, ImageFont, ImageOps
    from sklearn.datasets import load_sample_image

    from augsearch.augment.functions import apply_operation

    photograph = ImageOps.fit(
        Image.fromarray(load_sample_image("china.jpg")), (SIDE, SIDE), centering=(0.2, 0)
    )
    # With room at both ends of the scale, which autocontrast needs to show at all.
    original = 0.1 + 0.8 * torch.from_numpy(np.array(photograph)).permute(2, 0, 1)[None] / 255
    for stale in folder.glob("*.webp"):
        stale.unlink()
    for record in operations():
        cells = {"original": original}
        for seed, value in enumerate(magnitudes_of(record) or [0.0]):
            result = apply_operation(record.name, original, torch.tensor([value]), torch.tensor([seed]))
            cells[f"{value:g}" if record.has_magnitude else record.name] = result
        strip = Image.new("RGB", (len(cells) * (SIDE + GAP) + GAP, GAP + SIDE + CAPTION), "white")
        for place, (caption, [image]) in enumerate(cells.items()):
            left = GAP + place * (SIDE + GAP)
            strip.paste(Image.fromarray((255 * image).round().byte().permute(1, 2, 0).numpy()), (left, GAP))
            middle = left + SIDE / 2, GAP + SIDE + CAPTION / 2
            ImageDraw.Draw(strip).text(middle, caption, "black", ImageFont.load_default(14), "mm")
        strip.save(folder / f"{record.name}.webp", quality=80)
