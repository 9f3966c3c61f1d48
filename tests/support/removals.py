"""Reports that list whichever chunks a test chooses, and what their tests share."""

import re
from functools import cache

from support.scan_text import marked, notice_of
from ward_plugins import open_index, scan_index
from ward_plugins.scan.stores import text_digest


def report_of(index, chosen=slice(1, None, 3), **options):
    opened, real = open_index(index, **options), _real_report()
    findings = [
        real.findings[0].model_copy(
            update={
                "collection": chunk.collection,
                "chunk_ids": [chunk.id],
                "chunk_digests": [text_digest(chunk.text)],
            }
        )
        for chunk in list(opened)[chosen]
    ]
    return real.model_copy(update={"findings": findings, "index_options": opened.options})


def contents(index, **options):
    return sorted(chunk[:3] for chunk in open_index(index, **options))


def code_blocks(page):
    return re.findall(r"```(?:python|bash)\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


@cache
def _real_report():
    return scan_index([marked(2, "bolt")], [notice_of("bolt")], use_home=False, progress=False)
