"""Search on arrays in memory with an encoder of your own, and load the weights back into it."""

import sys

from safetensors.torch import load_file
from sklearn.datasets import load_digits
from torch import nn

import augsearch


def make_encoder() -> nn.Module:
    """Any module from images [B, C, H, W] to features [B, D]. Each training calls this for new weights."""
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, stride=2, padding=1),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.Conv2d(16, 64, 3, stride=2, padding=1),
        nn.BatchNorm2d(64),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
    )


def main(out: str, **settings: object) -> nn.Module:
    digits = load_digits()
    run = augsearch.search(
        digits.images / 16,
        labels=digits.target,
        encoder=make_encoder,
        settings={"exclude": ["flip_x", "flip_y"], **settings},
        out=out,
    )
    print(*run.policy.describe(), run.verdict.outcome, sep="\n")
    encoder = make_encoder()
    encoder.load_state_dict(load_file(run.weights))
    return encoder


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "runs/custom-encoder", budget="2m")
