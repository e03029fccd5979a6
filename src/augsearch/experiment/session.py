"""The first step of every command: read the data at the size that suits the settings."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from augsearch.console import note, warn
from augsearch.data.dataset import Dataset, Samples
from augsearch.data.few_labels import with_fewer_labels
from augsearch.data.letterbox import enclosing_size
from augsearch.data.load import load_dataset
from augsearch.data.source import Source
from augsearch.data.trained_on import TrainedOn
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED, method_views, standard_preset
from augsearch.policy.pipeline import Pipeline
from augsearch.policy.rewrites import argmax
from augsearch.policy.schema import Policy, operations_in, preset
from augsearch.policy.space import SearchSpace, build_space
from augsearch.report.sentences import listed
from augsearch.settings.model import Settings
from augsearch.settings.plan import CPU, Hardware
from augsearch.sizes import Sides, Size

_SMALLEST_SHORT_SIDE = 16
_LONG_BUDGET_SECONDS = 2 * 3600
# The cache is larger than a view, so that a tight crop still has detail.
_CACHE_TO_VIEW = 2
_IMAGES_FOR_A_PIPELINE = 8
_REASONS_SHOWN, _PATHS_SHOWN = 10, 3
_IMAGES_OF = {"train": "training", "validation": "validation", "test": "test images"}
_KIND_OF_LABELS: dict[str | None, str] = {
    "multilabel": ", of which an image may have several",
    "segmentation": ", with masks",
}


@dataclass(frozen=True)
class Session:
    settings: Settings
    dataset: Dataset
    size: Size
    """Of a full-size view."""
    source: Source
    hardware: Hardware

    @cached_property
    def seen(self) -> TrainedOn:
        """What an encoder has been trained on once it has met this data's development images."""
        assert self.dataset.seen is not None
        return self.dataset.seen | (self.source.trained_on or TrainedOn())

    @property
    def splits(self) -> dict[str, Samples]:
        return {"train": self.dataset.train, "validation": self.dataset.validation, "test": self.dataset.test}

    @property
    def fingerprint(self) -> str:
        return f"{self.dataset.development_fingerprint[:16]}-{self.dataset.test_fingerprint[:16]}"

    def space(self, method: str | None = None) -> SearchSpace:
        return build_space(
            standard=preset(standard_preset(method or self.settings.method)),
            channels=self.dataset.channels,
            grey=self.dataset.grey,
            size=self.size,
            exclude=self.settings.exclude,
            bounds=self.settings.bounds,
            kept_views=method_views(method or self.settings.method).kept,
        )

    def fitted(self, policy: Policy, method: str | None = None) -> Policy:
        return self.space(method).fitted(policy)

    def as_given(self, policy: Policy) -> Policy:
        """A `--policy`, sampled as the settings say and fitted."""
        return self.fitted(argmax(policy) if self.settings.sampling == "argmax" else policy)

    def tried(self, name: str, policy: Policy, size: Size | None = None) -> Policy:
        """A policy as it is. A pipeline is tried on this data, for trainings at `size`, and may be refused."""
        if not isinstance(policy, Pipeline):
            return policy
        import torch

        from augsearch.augment.pipelines.trying import Examples, tried

        dataset, samples = self.dataset, self.dataset.development
        positions = np.linspace(0, len(samples) - 1, _IMAGES_FOR_A_PIPELINE).astype(np.int64)
        native = dataset.native_size
        needs_masks = self.settings.method == SUPERVISED and dataset.task == "segmentation"
        examples = Examples(
            torch.from_numpy(samples.images(positions)),
            enclosing_size(native, self.size) if self.settings.resize == "pad" else native,
            size or self.size,
            len(dataset.class_names) if needs_masks else None,
            self.settings.method == SUPERVISED,
        )
        pipeline = tried(name, policy, examples)
        used = operations_in(pipeline) | {"crop" for view in pipeline.views if view.crop}
        if excluded := sorted(used.intersection(self.settings.exclude)):
            warn(f"A pipeline runs as it is, so it keeps what the settings exclude: {', '.join(excluded)}.")
        return pipeline

    def announce(self) -> None:
        """Say what was read, and what may hurt."""
        dataset = self.dataset
        sizes = []
        for name, samples in self.splits.items():
            count = len(dataset.groups_in(samples))
            groups = {0: "", 1: " (1 group)"}.get(count, f" ({count:,} groups)")
            sizes.append(f"{len(samples):,} {_IMAGES_OF[name]}{groups}")
        labels = f"in {len(dataset.class_names)} classes" if dataset.class_names else "without labels"
        note(f"Data: {listed(sizes)}, {labels}{_KIND_OF_LABELS.get(dataset.task, '')}.")
        if 0 < (labelled := len(dataset.development.labelled())) < len(dataset.development):
            verb = "has" if labelled == 1 else "have"
            note(
                f"{labelled:,} of the {len(dataset.development):,} training and validation images {verb} a label."
            )
        if dataset.grouping and dataset.grouping.origin != "--group-by":
            note(
                f"Images are grouped by {dataset.grouping.origin}, and no group is divided between splits. "
                "--group-by chooses other groups, or none."
            )
        if dataset.duplicates:
            count = dataset.duplicates
            note("1 image is a copy of another." if count == 1 else f"{count:,} images are copies of others.")
        by_reason = defaultdict(list)
        for skipped in dataset.skipped:
            by_reason[skipped.reason].append(skipped.path)
        for reason, paths in itertools.islice(by_reason.items(), _REASONS_SHOWN):
            more = f" and {len(paths) - _PATHS_SHOWN:,} more" if len(paths) > _PATHS_SHOWN else ""
            warn(f"Skipped {', '.join(paths[:_PATHS_SHOWN])}{more}: {reason}")
        if len(by_reason) > _REASONS_SHOWN:
            warn(f"Skipped {len(dataset.skipped):,} files in all; `augsearch inspect --json` lists them.")
        for warning in dataset.warnings:
            warn(warning)


def open_session(
    source: Source,
    settings: Settings,
    sides: Sides | None = None,
    hardware: Hardware = CPU,
    *,
    is_cropped: bool = True,
) -> Session:
    """Unless the settings give a size, views keep the images' aspect and follow `sides`.

    Images that are never cropped are cached at the size of a view.
    """
    sides = sides or Sides(default_short_side(settings, hardware))

    def view_size(native: Size) -> Size:
        if isinstance(settings.size, tuple):
            return settings.size
        wanted = settings.size or max(min(sides.short, sides.enlargement * min(native)), _SMALLEST_SHORT_SIDE)
        return sides.in_whole_patches(scaled(native, wanted / min(native)))

    def cache_size(native: Size) -> Size:
        view = view_size(native)
        frame = enclosing_size(native, view) if settings.resize == "pad" else native
        margin = _CACHE_TO_VIEW if is_cropped else 1
        return scaled(frame, min(margin * max(view[0] / frame[0], view[1] / frame[1]), 1))

    dataset = with_fewer_labels(
        load_dataset(source, settings, cache_size), settings.label_fraction, settings.split_seed
    )
    return Session(settings, dataset, view_size(dataset.native_size), source, hardware)


def default_short_side(settings: Settings, hardware: Hardware) -> int:
    """32 px, doubled for each of: a standard architecture, a GPU, a long budget, segmentation. At most 224.

    The closed form runs each image only a few times, so it affords more.
    """
    if settings.method == CLOSED_FORM:
        budget = settings.budget or 0
        is_ample = hardware.is_cuda or budget >= _LONG_BUDGET_SECONDS
        return 224 if is_ample else 160 if budget >= _LONG_BUDGET_SECONDS / 4 else 96
    doublings = (
        settings.init is not None or settings.encoder not in (None, "small", "six-conv"),
        hardware.is_cuda,
        (settings.budget or 0) >= _LONG_BUDGET_SECONDS,
        settings.protocol == "segment",
    )
    return min(32 << sum(doublings), 224)


def scaled(size: Size, factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))
