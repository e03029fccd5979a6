"""When `auto` has too little to go by, and what it then says."""

from augsearch.wording import counted

ENOUGH_LABELS = 200
FEWEST_TELLING_STEPS = 100
FEWEST_TELLING_EPOCHS = 50
"""In supervised training, augmentation pays only once the network could have learnt its images by heart."""

NO_LABELS = (
    "Without labels there is nothing to rank policies by, so the answer is a default that does well on many kinds "
    f"of images. With about {ENOUGH_LABELS} labelled images, augsearch can search on yours and test the result."
)


_WEAK, _ALIKE = "weak augmentation", "most policies still score alike"
"""By these words, the notes of a stored run are known again."""


def biases_the_test(note: str) -> bool:
    return _WEAK in note


def is_about_length(note: str) -> bool:
    return _WEAK in note or _ALIKE in note


def on_labels(labelled: int) -> list[str]:
    if labelled >= ENOUGH_LABELS / 2:
        return []
    return [
        f"Only {labelled} labelled images rank the candidates, so the search may miss the best policy. About "
        f"{ENOUGH_LABELS} make it steadier. The final test allows for this."
    ]


def on_steps(steps: int, *, is_own_length: bool) -> list[str]:
    if steps >= FEWEST_TELLING_STEPS:
        return []
    return [
        f"The longest trials have only {counted(steps, 'step')}, after which {_ALIKE}, so the search "
        f"may miss the best one. Raise {'steps or epochs' if is_own_length else '--budget'}."
    ]


def on_epochs(epochs: float) -> list[str]:
    """For supervised training whose length the budget chose."""
    if epochs >= FEWEST_TELLING_EPOCHS:
        return []
    return [
        f"The trainings have only {epochs:.2g} epochs, and such short ones favour {_WEAK}. If your own "
        "training is longer, give its length with --set epochs=N, and raise --budget."
    ]
