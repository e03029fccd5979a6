"""The transforms of albumentations 2, as stages. Each is translated as if it always applied."""

import math
from typing import Any

import numpy as np

from augsearch.augment.pipelines.from_torchvision import added_by, box_sigma, elastic, within_kernel
from augsearch.augment.pipelines.levels import Levels
from augsearch.augment.pipelines.stages import Frame, Stages, always, ends_of, jitter, maybe, op, slopes

_PLAIN = {
    "HorizontalFlip": "flip_x",
    "VerticalFlip": "flip_y",
    "ToGray": "grey",
    "Equalize": "equalize",
    "AutoContrast": "autocontrast",
}
_HUE_STEPS = 180
# Its Gaussian noise is divided by the largest value, which lies about this many deviations out.
_LARGEST_OF_A_FIELD = 4.3


def from_albumentations(step: Any, frame: Frame) -> Stages | None:
    """None for a transform that has no translation."""
    match name := type(step).__name__:
        case "ToTensorV2" | "ToFloat" | "FromFloat" | "ToRGB" | "NoOp":
            return []
        case _ if name in _PLAIN:
            return always(op(_PLAIN[name]))
        case "Normalize" if step.normalization == "standard":
            mean, std = ((np.array(each) * step.max_pixel_value).tolist() for each in (step.mean, step.std))
            frame.normalisations.append(Levels.of_normalisation(mean, std))
            return []
        case "ColorJitter":
            return jitter(step)
        case "RandomBrightnessContrast":
            # Its contrast multiplies, and keeps no mean.
            gain = op("brightness", [1 + each for each in step.contrast_limit])
            return always(
                gain, op("brightness_add", step.brightness_limit, 1 if step.brightness_by_max else 0.5)
            )
        case "HueSaturationValue":
            # It adds to the saturation, which does about as much as this factor does at half saturation.
            saturation = op("saturation_hsv", [1 + 2 * each / 255 for each in step.sat_shift_limit])
            hue = op("hue", step.hue_shift_limit, 1 / _HUE_STEPS)
            return always(hue, saturation, op("brightness_add", step.val_shift_limit, 1 / 255))
        case "RGBShift":
            # Likewise, at half brightness.
            most = max(map(abs, (*step.r_shift_limit, *step.g_shift_limit, *step.b_shift_limit)))
            return always(op("band_gain", 2 * (most / 255 if most > 1 else most)))
        case "RandomGamma":
            return always(op("gamma", step.gamma_limit, 1 / 100))
        case "CLAHE":
            return always(op("clahe", step.clip_limit))
        case "Solarize":
            return always(op("solarize", step.threshold_range))
        case "InvertImg":
            return always(op("solarize", 0))
        case "Posterize":
            return always(op("posterize", np.ravel(step.num_bits).tolist()))
        case "Sharpen" if step.method == "kernel":
            # Its kernel holds the detail that a factor of 14 adds.
            return always(op("sharpness", [1 + 13 * each for each in step.alpha]))
        case "GaussianBlur":
            kernel = max(step.blur_limit)
            return always(
                op(
                    "blur",
                    frame.share(within_kernel(step.sigma_limit, kernel) if kernel else step.sigma_limit),
                )
            )
        case "Blur":
            return always(op("blur", frame.share([box_sigma(each) for each in step.blur_limit])))
        case "MotionBlur":
            return always(op("motion_blur", frame.share(step.blur_limit)))
        case "GaussNoise":
            return always(op("noise", step.std_range))
        case "ImageCompression":
            return always(op("jpeg", step.quality_range))
        case "Downscale":
            return always(op("downscale", step.scale_range))
        case "Erasing":
            return always(op("erase", step.scale))
        case "CoarseDropout":
            heights, widths = step.hole_height_range, step.hole_width_range
            areas = [n * h * w for n, h, w in zip(step.num_holes_range, heights, widths, strict=True)]
            return always(op("erase", areas, 1 / math.prod(frame.sides()) if heights[1] >= 1 else 1))
    return _geometry(step, frame)


def _geometry(step: Any, frame: Frame) -> Stages | None:
    match name := type(step).__name__:
        case "Resize":
            return frame.resize(step.height, step.width)
        case "SmallestMaxSize" | "LongestMaxSize" if step.max_size:
            return frame.resize_side(ends_of(step.max_size)[1], min if name == "SmallestMaxSize" else max)
        case "RandomResizedCrop":
            return frame.resized_crop(step.size, step.scale, step.ratio)
        case "RandomSizedCrop":
            areas = [each**2 * step.w2h_ratio / math.prod(frame.sides()) for each in step.min_max_height]
            return frame.resized_crop(step.size, areas, step.w2h_ratio)
        case "RandomCrop":
            return frame.random_crop(step.height, step.width)
        case "CenterCrop":
            return frame.centre_crop(step.height, step.width, name)
        case "Pad":
            return frame.pad(*added_by(step.padding))
        case "PadIfNeeded":
            return frame.pad_to(step.min_height or 0, step.min_width or 0)
        case "RandomRotate90":
            # One draw in four is no turn.
            return maybe(3 / 4, always(op("rotate90")))
        case "D4" | "SquareSymmetry":
            return maybe(1 / 2, always(op("flip_x"))) + maybe(3 / 4, always(op("rotate90")))
        case "Rotate" | "SafeRotate":
            return always(op("rotate", step.limit))
        case "Affine" | "ShiftScaleRotate":
            shifts = step.translate_percent
            if shifts is None:
                sides = frame.sides() if any(map(any, step.translate_px.values())) else (1, 1)
                shifts = {
                    axis: [each / side for each in step.translate_px[axis]]
                    for axis, side in zip("yx", sides, strict=True)
                }
            return frame.scaled([*step.scale["x"], *step.scale["y"]], name) + always(
                op("rotate", step.rotate),
                *(op(f"shear_{axis}", slopes(step.shear[axis])) for axis in "xy"),
                *(op(f"translate_{axis}", shifts[axis]) for axis in "xy"),
            )
        case "ElasticTransform":
            is_uniform = step.noise_distribution == "uniform"
            return elastic(
                frame, step.alpha / (math.sqrt(3) if is_uniform else _LARGEST_OF_A_FIELD), step.sigma
            )
    return None
