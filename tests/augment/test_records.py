"""Each operation's record has its code and its words, which are found by its name."""

import pytest

from augsearch.augment import colour, spatial
from augsearch.augment.kernels.steps import KERNELS
from augsearch.policy.operations import operations
from tests.augment.policies import always
from tools.reference.definitions import DEFINITIONS

each_record = pytest.mark.parametrize("record", operations(), ids=lambda record: record.name)


@each_record
def test_it_has_one_torch_function(record):
    homes = [module for module in (colour, spatial) if hasattr(module, record.name)]
    assert len(homes) == 1, f"Define {record.name}() once, in augment/colour.py or in augment/spatial.py."


def test_every_kernel_is_an_operations():
    strays = set(KERNELS) - {record.name for record in operations()}
    assert not strays, f"The kernels {sorted(strays)} match no record in policy/operations.py."


@each_record
def test_its_phrase_gives_its_magnitude(record):
    lines = {
        always(record.name, end if record.has_magnitude else None).describe()[1] for end in record.bounds
    }
    assert len(lines) == 1 + record.has_magnitude, (
        f"The phrase of {record.name} needs {{amount}} or {{percent}}."
    )


@each_record
def test_the_manual_defines_it(record):
    assert record.name in DEFINITIONS, f"Define {record.name} in tools/reference/definitions.py."
