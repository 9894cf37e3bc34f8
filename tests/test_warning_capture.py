"""The capture of warnings for the commands' output and the report."""

import numpy as np
import pytest

from wasserlearn.errors import capture_warnings, warn_user


def test_only_user_warnings_are_captured():
    messages = []
    with pytest.warns(RuntimeWarning, match="divide"), capture_warnings(messages):
        warn_user("an inferred column")
        np.ones(1) / 0
    assert messages == ["an inferred column"]
