"""Images a second on one core at 224 px: each policy of the portfolios, and `stain`, beside its own export.

    python benchmarks/exported_views.py

The export is the file that `augsearch export --to albumentations` writes. Both sides start from uint8 images of
256x256 and end in float32. The `stain` policy is a crop, a flip, and that operation on every view.
"""

import argparse
import functools
import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or its import goes online
os.environ["OMP_NUM_THREADS"] = "1"

import cv2
import torch
from view_timing import CASES, in_turns, parser, print_table, smooth_images, timing

from augsearch.augment.augmenter import Augmenter
from augsearch.exporters.source import export_source
from augsearch.policy.portfolio import PORTFOLIO, SUPERVISED_PORTFOLIO
from augsearch.policy.schema import Choice, Policy, Step, View

CASE = CASES["224x224"]


def with_stain() -> Policy:
    (view,) = Policy.load("crop").views
    stain = [Choice(p=1, ops=[Step(op="stain", range=(0, 0.2))])]
    return Policy(views=[View(count=view.count, crop=view.crop, stages=[*view.stages, stain])])


def measure(policy: Policy, images: torch.Tensor, options: argparse.Namespace) -> list[str]:
    export = {"__name__": __name__}
    exec(export_source(policy, "albumentations", CASE.size), export)
    arrays = images.permute(0, 2, 3, 1).contiguous().numpy()
    timings = {
        "augsearch": timing(functools.partial(Augmenter(policy, CASE.size), images)),
        "export": timing(lambda: [export["transform"](array) for array in arrays]),
    }
    ours, theirs = (CASE.batch * rate for rate in in_turns(timings, options).values())
    return [f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}x"]


def main() -> None:
    options = parser(__doc__, rounds=3, seconds=0.1).parse_args()
    cv2.setNumThreads(1)
    policies = {name: Policy.load(name) for name in (*PORTFOLIO, *SUPERVISED_PORTFOLIO)} | {
        "stain": with_stain()
    }
    images = smooth_images(CASE)
    rows = {name: measure(policy, images, options) for name, policy in policies.items()}
    print_table("images a second", ["augsearch", "export", "ratio"], rows)


if __name__ == "__main__":
    main()
