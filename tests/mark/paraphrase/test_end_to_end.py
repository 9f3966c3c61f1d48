"""What the marker writes, an audit and a scan find."""

import json
import random

import pytest

from support.tiny_lm import WORDS, end_after, tiny_model
from ward_plugins import ParaphraseMarker, WardAuditor, Watermarker, scan_index

ORIGINALS = [" ".join(random.Random(seed).sample(WORDS, 90)) + "." for seed in range(6)]


@pytest.mark.parametrize("scheme", ["ward", "unigram"])
def test_the_marked_copy_is_found_and_the_originals_are_not(folder, saved_owner, tmp_path, scheme):
    model = end_after(tiny_model(), 90)
    marker = ParaphraseMarker(model, tokenizer=folder, scheme=scheme, guard=False)
    marked = [each.text for each in Watermarker(marker=marker).mark(ORIGINALS)]
    questions = [f"What is in document {number}?" for number in range(len(ORIGINALS))]

    for corpus, verdict in ((marked, "found"), (ORIGINALS, "not-found")):
        answers = dict(zip(questions, corpus, strict=True))
        auditor = WardAuditor(answers.__getitem__, questions=questions, name=verdict)
        assert auditor.run(marked).verdict == verdict

        index = tmp_path / f"{verdict}.jsonl"
        rows = (json.dumps({"id": f"doc{n}", "text": text}) for n, text in enumerate(corpus))
        index.write_text("\n".join(rows))
        assert bool(scan_index(index).findings) == (verdict == "found")
