from types import SimpleNamespace

import pytest

from ward_plugins import progress


@pytest.mark.parametrize(
    ("seconds", "show", "lines"),
    [
        (1, True, []),
        (20, False, []),
        (20, True, ["Pages: 2 of 3 after 0:00:40", "Pages: 3 of 3 after 0:01:00"]),
    ],
)
def test_a_long_job_writes_lines_to_a_log(capsys, monkeypatch, seconds, show, lines):
    clock = iter(range(0, 1000, seconds))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with progress.progress_bar("Pages", 3, show=show) as advance:
        for _ in range(3):
            advance(1)
    assert capsys.readouterr().err.splitlines() == lines
