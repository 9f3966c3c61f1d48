import sys

import pytest

from support.indexes import awkward_documents
from support.postgres import postgres  # noqa: F401


@pytest.fixture(scope="session")
def docs():
    return awkward_documents()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay a package out as pip would, with one entry point."""

    def install(entry_point, code):
        info = tmp_path / "site/my_package-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-package\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[ward_plugins.stores]\n{entry_point}\n")
        (info.parent / "my_package.py").write_text(code)
        monkeypatch.syspath_prepend(info.parent)

    yield install
    sys.modules.pop("my_package", None)
