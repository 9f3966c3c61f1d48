import pytest
import torch

from ward_plugins.errors import WardError
from ward_plugins.mark.devices import fitting_in_memory


def test_only_a_lack_of_memory_is_reported_as_one():
    with pytest.raises(WardError, match="does not fit"), fitting_in_memory("model", "cpu"):
        torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="shapes"), fitting_in_memory("model", "cpu"):
        torch.ones(2, 3) @ torch.ones(2, 3)
