"""Fill a backbone from a state dict that another program may have named in its own way."""

from collections import Counter
from collections.abc import Mapping

from torch import Tensor, nn

from augsearch.console import note
from augsearch.errors import InputError


def load_into(
    backbone: nn.Module,
    state: Mapping[str, Tensor],
    source: str,
    architecture: str,
    advice: str = "Name their architecture with --set encoder=NAME.",
) -> None:
    """Fill every weight of `backbone`, or refuse: a score must never come from weights left random."""
    wanted = {
        name: value for name, value in backbone.state_dict().items() if "num_batches_tracked" not in name
    }
    prefix = _commonest_prefix(wanted, state)
    found = {name: state[prefix + name] for name in wanted if prefix + name in state}
    faults = [
        f"{name} is missing"
        if name not in found
        else f"{name} is {tuple(found[name].shape)}, not {tuple(value.shape)}"
        for name, value in wanted.items()
        if name not in found or found[name].shape != value.shape
    ]
    # A deeper network of the same family holds every key of a shallower one, and more in the same stages.
    stages = {name.split(".")[0] for name in wanted}
    inside = (name.removeprefix(prefix) for name in state if name.startswith(prefix))
    faults += [
        f"{name} has no place"
        for name in inside
        if name not in wanted and name.split(".")[0] in stages and "num_batches_tracked" not in name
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


def _commonest_prefix(wanted: Mapping[str, Tensor], state: Mapping[str, Tensor]) -> str:
    """Among prefixes that serve equally, the first in the file: an online network precedes its EMA teacher."""
    votes: Counter[str] = Counter()
    for name in state:
        starts = [0, *(index + 1 for index, character in enumerate(name) if character == ".")]
        votes.update(name[:start] for start in starts if name[start:] in wanted)
    return votes.most_common(1)[0][0] if votes else ""
