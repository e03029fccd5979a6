import contextlib
import re
import sys
from unittest import mock

import pytest


@pytest.fixture
def operations_restored():
    modules = [each for name, each in sys.modules.items() if re.match(r"augsearch\.(augment|policy)\.", name)]
    tables = [value for each in modules for name, value in vars(each).items() if name.isupper()]
    with contextlib.ExitStack() as stack:
        for table in tables:
            if isinstance(table, dict):
                stack.enter_context(mock.patch.dict(table))
        yield
