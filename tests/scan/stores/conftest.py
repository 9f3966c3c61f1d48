import re

import pytest

from support.indexes import awkward_documents
from support.paths import ROOT
from support.postgres import postgres  # noqa: F401


@pytest.fixture(scope="session")
def docs():
    return awkward_documents()


@pytest.fixture(scope="session")
def page_code():
    """The first Python block under each heading of docs/stores.md."""
    page = (ROOT / "docs/stores.md").read_text(encoding="utf-8")
    sections = re.split(r"^#{2,3} (.+)\n", page, flags=re.M)[1:]
    blocks = (re.search(r"```python\n(.*?)```", body, re.S) for body in sections[1::2])
    return {title: block[1] for title, block in zip(sections[::2], blocks, strict=True) if block}
