"""Train the list finder's tagger to imitate spaCy's English pipeline, which pip cannot install.

    python -m benchmarks.train_tagger label TEXT LABELS.jsonl    # needs spaCy and en_core_web_sm
    python -m benchmarks.train_tagger train LABELS.jsonl...

TEXT has one paragraph on each line.
"""

import json
import random
from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path

import typer

from ward_plugins.mark.edit import local
from ward_plugins.mark.edit.local.tokens import tokenize

WEIGHTS = Path(local.__file__).parent / "lists" / "tagger.npz"
_PENN = {
    "NOUN": "NN", "NOUNS": "NNS", "NAME": "NNP NNPS", "ADJ": "JJ AFX", "ADV": "RB", "CONJ": "CC",
    "COMPARATIVE": "JJR JJS RBR RBS", "DET": "DT PDT", "OWNER": "PRP$ POS", "PRON": "PRP EX",
    "NUMBER": "CD $", "PREP": "IN", "PARTICLE": "RP", "WH": "WDT WP WP$ WRB", "TO": "TO",
    "AUX": "MD", "VERB": "VB VBP", "VERBS": "VBZ", "PAST": "VBD", "ING": "VBG", "PARTICIPLE": "VBN",
}  # fmt: skip
_FROM_PENN = {penn: ours for ours, penns in _PENN.items() for penn in penns.split()}

app = typer.Typer(help=__doc__)


def _tag_of(parts) -> tuple[str, bool]:
    """One of our words may be several of spaCy's, as "well-known" and "firm's" are."""
    head = next((part for part in reversed(parts) if part.head not in parts), parts[-1])
    tag = _FROM_PENN.get(head.tag_, "PUNCT" if head.is_punct else "OTHER")
    if parts[-1].tag_ == "POS":
        tag = "OWNER"
    elif any(part.pos_ == "AUX" for part in parts):
        tag = "AUX"
    elif head.dep_ == "mark":
        tag = "SUBORDINATOR"
    elif tag in ("ING", "PARTICIPLE", "PAST") and (head.dep_ == "amod" or len(parts) > 1):
        tag = "ADJ"
    return tag, any(child.dep_ == "conj" for child in head.rights)


@app.command()
def label(text: Path, labels: Path, model: str = "en_core_web_sm") -> None:
    import spacy

    pipeline = spacy.load(model, exclude=["ner", "lemmatizer"])
    with labels.open("w") as file:
        for doc in pipeline.pipe(text.read_text().splitlines(), batch_size=32):
            for _, sentence in groupby(tokenize(doc.text)[1:-1], lambda token: token.sentence):
                spans = [(token.start, token.end) for token in sentence]
                rows = [
                    (doc.text[a:b], *_tag_of(list(doc.char_span(a, b, alignment_mode="expand"))))
                    for a, b in spans
                ]
                print(json.dumps(rows), file=file)


@app.command()
def train(labels: list[Path], epochs: int = 3) -> None:
    import numpy as np
    import torch
    from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

    from ward_plugins.mark.edit.local.lists.tagger import TAGS, Network, features

    torch.manual_seed(0)
    shuffle = random.Random(0).shuffle
    sentences = [json.loads(line) for path in labels for line in path.read_text().splitlines()]
    shuffle(sentences)
    counts: Counter[str] = Counter()
    for word, count in Counter(row[0] for rows in sentences for row in rows).items():
        counts.update(dict.fromkeys(features(word), count))
    network = Network(sorted(feature for feature, count in counts.items() if count >= 3))
    torch.nn.init.normal_(network.embedding.weight, std=0.1)

    def batches(chosen):
        by_length = defaultdict(list)
        for rows in chosen:
            by_length[len(rows)].append(rows)
        for alike in by_length.values():
            for at in range(0, len(alike), 32):
                batch = alike[at : at + 32]
                yield (
                    torch.tensor([network.encode([row[0] for row in rows]) for rows in batch]),
                    torch.tensor([[TAGS.index(row[1]) for row in rows] for rows in batch]),
                    torch.tensor([[float(row[2]) for row in rows] for rows in batch]),
                )

    held_out, training = list(batches(sentences[:1000])), list(batches(sentences[1000:]))
    dense = [*network.reader.parameters(), *network.output.parameters()]
    optimisers = [
        torch.optim.Adam(dense, 6e-3),
        torch.optim.SparseAdam(network.embedding.parameters(), 2e-2),
    ]
    steps = epochs * len(training)
    schedules = [torch.optim.lr_scheduler.LinearLR(each, 1, 0.02, steps) for each in optimisers]
    for _ in range(epochs):
        shuffle(training)
        for ids, tags, leads in training:
            # Hiding some words teaches the network to read unknown ones by their endings.
            logits = network(ids * (torch.rand(ids.shape) > torch.tensor([0.1, 0.05, 0, 0, 0])))
            loss = cross_entropy(logits[..., :-1].transpose(1, 2), tags, reduction="sum")
            loss += 2 * binary_cross_entropy_with_logits(logits[..., -1], leads, reduction="sum")
            network.zero_grad()
            (loss / 800).backward()
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                schedule.step()
        with torch.no_grad():
            agreed = [(network(ids)[..., :-1].argmax(-1) == tags) for ids, tags, _ in held_out]
        share = torch.cat([each.flatten() for each in agreed]).float().mean()
        print(f"Agrees with spaCy on {share:.1%} of held-out tags", flush=True)
        weights = {name: each.half().numpy() for name, each in network.state_dict().items()}
        np.savez_compressed(WEIGHTS, known=np.array(list(network.known)), **weights)


if __name__ == "__main__":
    app()
