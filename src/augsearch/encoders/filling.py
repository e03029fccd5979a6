"""Fill a backbone from a state dict that another program may have named in its own way."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

from torch import Tensor, nn

from augsearch.console import note
from augsearch.errors import InputError


def load_into(
    backbone: nn.Module,
    state: Mapping[str, Tensor],
    source: str,
    architecture: str,
    advice: str = "Name their architecture with --set encoder=NAME.",
    adapt: Callable[[nn.Module, dict[str, Tensor]], dict[str, Tensor]] | None = None,
) -> None:
    """Fill every weight of `backbone`, or refuse: a score must never come from weights left random.

    `adapt` may first reshape the weights that were found, which it gets under the backbone's own names.
    """
    wanted = {
        name: value for name, value in backbone.state_dict().items() if "num_batches_tracked" not in name
    }
    keys = max(
        ({name: name for name in wanted}, _as_in_a_sequential(backbone, wanted)),
        key=lambda keys: _commonest_prefix(keys, state)[1],
    )
    prefix, _ = _commonest_prefix(keys, state)
    found = {name: state[prefix + key] for key, name in keys.items() if prefix + key in state}
    if adapt is not None:
        found = adapt(backbone, found)
    faults = [
        f"{name} is missing"
        if name not in found
        else f"{name} is {tuple(found[name].shape)}, not {tuple(value.shape)}"
        for name, value in wanted.items()
        if name not in found or found[name].shape != value.shape
    ]
    # A deeper network of the same family holds every key of a shallower one, and more in the same stages.
    stages = {key.split(".")[0] for key in keys}
    inside = (name.removeprefix(prefix) for name in state if name.startswith(prefix))
    faults += [
        f"{name} has no place"
        for name in inside
        if name not in keys and name.split(".")[0] in stages and "num_batches_tracked" not in name
    ]
    if faults:
        more = f", and {len(faults) - 5} more" if len(faults) > 5 else ""
        raise InputError(
            f"The weights in {source} do not fit the encoder {architecture}: {'; '.join(faults[:5])}{more}. "
            f"{advice}"
        )
    if prefix:
        note(f"Read the weights in {source} from under the prefix {prefix!r}.")
    backbone.load_state_dict(found, strict=False)


def _as_in_a_sequential(backbone: nn.Module, names: Collection[str]) -> dict[str, str]:
    """The backbone's names, by the keys that `nn.Sequential(*backbone.children())` gives them."""
    places = {child: str(place) for place, (child, _) in enumerate(backbone.named_children())}
    parts = (name.partition(".") for name in names)
    return {places.get(child, child) + dot + rest: child + dot + rest for child, dot, rest in parts}


def _commonest_prefix(keys: Collection[str], state: Mapping[str, Tensor]) -> tuple[str, int]:
    """With how many keys it serves. Among equals, the first in the file: an online network precedes its teacher."""
    votes: Counter[str] = Counter()
    for name in state:
        starts = [0, *(index + 1 for index, character in enumerate(name) if character == ".")]
        votes.update(name[:start] for start in starts if name[start:] in keys)
    return votes.most_common(1)[0] if votes else ("", 0)
