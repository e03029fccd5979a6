"""The hyperparameters that hold where neither a method nor the user gives others. It imports no torch."""

from augsearch.settings.tuning import Hyperparameters

SHARED_DEFAULTS = Hyperparameters(
    optimiser="adamw",
    learning_rate=3e-3,
    weight_decay=0.01,
    schedule="cosine",
    temperature=0.2,
    teacher_momentum=0.95,
    queue=1024,
    prototypes=128,
    hidden_width=256,
    projection_width=64,
    predictor_width=256,
)
