"""For the linters alone. `exporters/loss.py` writes the values that an export's loss uses."""

HEADS: dict[str, tuple[int, ...]] = {}
PIXELS: tuple[int, ...] = ()
HIDDEN_WIDTH = PROJECTION_WIDTH = PREDICTOR_WIDTH = QUEUE = 0
TEMPERATURE = TEACHER_MOMENTUM = 0.0
