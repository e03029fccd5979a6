"""The docstring of an export: what goes in, what comes out, and where the policy came from."""

import itertools
import json
import textwrap

from augsearch.exporters.code import WIDTH, flat
from augsearch.exporters.framing import Framing
from augsearch.exporters.loss import Loss
from augsearch.exporters.target import Target
from augsearch.exporters.trained import TWO_VIEWS_FILE, TrainedInput
from augsearch.policy.schema import Policy, digest_of
from augsearch.sizes import Size

# The other fields of an origin may hold paths, and an export gets passed around.
_ORIGIN_FIELDS = ("preset", "source", "strategy", "method")
_LONGEST_FIELD = 60
_LABEL_WIDTH = 8
_MASKS = (
    "A mask holds class numbers, [H, W] like its image, and takes the image's draw by nearest neighbour. "
    "Padding and the borders that appear are 255, so give your loss ignore_index=255, and turn a mask of "
    "0 and 255 into 0 and 1 first. Both transforms take one:"
)


def header(
    policy: Policy,
    target: Target,
    size: Size,
    *,
    channels: int,
    values: str,
    run: TrainedInput | None,
    is_normalised: bool,
    pipeline: str,
    loss: Loss | None,
    framing: Framing | None,
) -> str:
    """A `framing` marks an export for supervised training."""
    if is_normalised:
        normalisation = "Views are normalised by MEAN and STD, as they were in the run's training."
    else:
        example = flat(target.normalise("mean", "std"))
        where = "both lists of transforms" if framing else "each view"
        normalisation = (
            f"There is no normalisation. To add one, end {where} with\n`{example}`, for pixels in 0..1."
        )
    title = f"An augmentation policy for {target.library}: `views = transform(image)`."
    usage, last_of_input = {}, target.masks_of_views
    if framing:
        title = f"An augmentation policy for supervised training with {target.library}."
        usage, last_of_input = _supervised_usage(target), framing.words
    fields = usage | {
        "Loop": _loop(policy, loss) if loss else "",
        "Loss": loss.words(policy) if loss else "",
        "Input": f"{_input(target, channels)} {last_of_input}\n{values}",
        "Output": _output(policy, target, size, channels, is_list=not framing)
        + ("." if is_normalised else ", in 0..1."),
        "Size": size_remark(size, run),
        "Draws": f"from {target.generator}, which a DataLoader seeds afresh for each worker and epoch.\n"
        "Each process of distributed training gets its own, even if all are seeded alike.",
        "Note": " ".join(remark for name, remark in target.remarks.items() if name in pipeline),
    }
    lines = [
        f'"""{title}',
        "",
        normalisation,
        "",
        *(_labelled(label, text) for label, text in fields.items() if text),
        '"""',
        "",
        textwrap.fill(_provenance(policy), WIDTH, initial_indent="# ", subsequent_indent="# "),
    ]
    return "\n".join(lines) + "\n\n"


def _labelled(label: str, text: str) -> str:
    lines = (
        line
        for part in text.splitlines()
        for line in textwrap.wrap(part, WIDTH - _LABEL_WIDTH, break_on_hyphens=False)
    )
    return f"{label}:".ljust(_LABEL_WIDTH) + ("\n" + " " * _LABEL_WIDTH).join(lines)


def _supervised_usage(target: Target) -> dict[str, str]:
    both = "`transform` is for training. `validation_transform` resizes whole images, with nothing random."
    no_masks = "For these, export to torchvision or albumentations."
    return {
        "Use": f"{both}\n{target.supervised_usage}",
        "Masks": f"{_MASKS}\n{target.mask_usage}" if target.mask_usage else no_masks,
    }


def _loop(policy: Policy, loss: Loss) -> str:
    count, sizes = sum(view.count for view in policy.views), {view.relative_size for view in policy.views}
    has = f"{count} views" + (f" of {len(sizes)} sizes" if len(sizes) > 1 else "")
    if len(policy.heads) > 1:
        has += f", and {len(policy.heads)} projection heads"
    loop = "that unpacks two views" if count > 2 else "for two equal views and one head"
    said = f"A loop {loop} will not do: this policy has {has}."
    if not loss.is_written_out:
        # SwAV and DINO need many views, so their searches have no two-view policy.
        return said
    return (
        f"{said} If you cannot change yours, export the best two-view policy, which a search's folder holds in "
        f"{TWO_VIEWS_FILE}."
    )


def _input(target: Target, channels: int) -> str:
    kind = {1: "grey", 3: "RGB"}.get(channels, f"{channels}-band")
    pil = ", or a PIL image" if channels in (1, 3) else ""
    return f"one {kind} image, as {target.takes.format(channels=channels)}{pil}."


def size_remark(size: Size, run: TrainedInput | None) -> str:
    """At which size the run tried the policy, for views of `size`."""
    if run is None or run.size is None:
        return ""
    did = "judged this policy" if run.is_judged else "trained with this policy"
    said = f"The run {did} at {run.size[0]}x{run.size[1]} px"
    if run.size != size:
        return f"{said}, and did not try it at {size[0]}x{size[1]}."
    if run.native_size is None and not run.has_given_size:
        return f"{said}. It did not record its images' own size: give export a --size to train at another."
    return f"{said}."


def _output(policy: Policy, target: Target, size: Size, channels: int, *, is_list: bool) -> str:
    if not is_list:
        height, width = policy.views[0].size(size)
        return f"one {target.gives.format(channels=channels, height=height, width=width)}"
    sizes = (view.size(size) for view in policy.views for _ in range(view.count))
    runs = (
        f"{len(list(run))} x {target.gives.format(channels=channels, height=height, width=width)}"
        for (height, width), run in itertools.groupby(sizes)
    )
    return f"a list of {', then '.join(runs)}"


def _provenance(policy: Policy) -> str:
    """JSON escapes every character that could end the comment or steer a terminal."""
    values = ((name, policy.origin.get(name)) for name in _ORIGIN_FIELDS)
    known = (f", {name} {json.dumps(v[:_LONGEST_FIELD])}" for name, v in values if isinstance(v, str))
    return f"Policy {digest_of(policy)[:12]}{''.join(known)}."
