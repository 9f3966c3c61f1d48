"""Marking in miniature: one word is replaced wherever marking would be allowed to."""

import re

from ward_plugins.documents import Scope, apply_edits, named_document, rewrite_documents


def swap(document, old="big", new="rather large", scope=None):
    scope = scope or Scope()
    edits = [
        (passage, *match.span(), new)
        for passage in ([] if scope.excludes(document) else scope.passages(document))
        for match in re.finditer(re.escape(old), passage.text)
        if passage.editable(*match.span())
    ]
    return apply_edits(document.text, edits)


def swap_text(content, name, **settings):
    return swap(named_document(content, name), **settings)


def swap_file(path, **settings):
    output = path.with_name(f"out-{path.name}")
    summary = rewrite_documents(path, output, lambda batch: [swap(d, **settings) for d in batch])
    assert not summary.unreadable
    return output


def case(template, new="rather large"):
    """A text before and after. In the template, BIG must change and big must not."""
    return template.replace("BIG", "big"), template.replace("BIG", new)
