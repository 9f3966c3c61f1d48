import re

import pytest

from support.paths import ROOT
from support.postgres import postgres  # noqa: F401


@pytest.fixture(scope="session")
def docs():
    """Documents of several chunks each, with awkward ids and characters."""
    names = ["zebra", 'it\'s "quoted"', "naïve 文書", "42", "last"]
    return {
        name: " ".join(
            f"Line {line} of “{name}” costs {line}% more\\less." + "\n" * (line % 7 == 3)
            for line in range(50 + 9 * number)
        )
        for number, name in enumerate(names)
    }


@pytest.fixture(scope="session")
def page_code():
    """The first Python block under each heading of docs/stores.md."""
    page = (ROOT / "docs/stores.md").read_text(encoding="utf-8")
    sections = re.split(r"^#{2,3} (.+)\n", page, flags=re.M)[1:]
    blocks = (re.search(r"```python\n(.*?)```", body, re.S) for body in sections[1::2])
    return {title: block[1] for title, block in zip(sections[::2], blocks, strict=True) if block}
