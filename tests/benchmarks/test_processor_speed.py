import time

import pytest
import torch
from benchmarks.peers import Peer

from benchmarks import processor_speed
from ward_plugins import WardLogitsProcessor

IDS = torch.arange(32).reshape(8, 4)


def test_the_first_round_only_warms_up():
    now, costs = [0.0], iter([9.0, 0.001, 0.003])
    ms = processor_speed.median_ms(
        {"x": lambda: now.append(next(costs) + now[-1])}, 2, lambda: now[-1]
    )
    assert ms == {"x": 2.0}


def test_a_peer_that_does_not_do_the_job_is_not_timed(monkeypatch):
    assert "transformers" in processor_speed.processors(IDS, 1, time.perf_counter)["median_ms"]
    idle = {"idle": Peer(lambda ids, scores: scores, len)}
    monkeypatch.setattr(processor_speed, "installed_peers", lambda *_: idle)
    with pytest.raises(AssertionError, match="idle lifts 0%"):
        processor_speed.processors(IDS, 1, time.perf_counter)


def test_the_colour_check_notices_a_difference(monkeypatch):
    assert processor_speed.same_colours_as_on_cpu(IDS)
    real = WardLogitsProcessor.__call__

    def differs_in_half_precision(self, ids, scores):
        return real(self, ids + scores.element_size(), scores)

    monkeypatch.setattr(WardLogitsProcessor, "__call__", differs_in_half_precision)
    assert not processor_speed.same_colours_as_on_cpu(IDS)
