"""The Unigram paper's experiments: h = 0 against h = 1 and h = 2.

    python -m benchmarks.unigram FARAD

Generations and their keys are cached. Edits are seeded, so a rerun gives the same figures, except
that the Renyi check takes new keys.
"""

import argparse
import math
import random
import re
from itertools import islice

import numpy as np

from benchmarks import unigram_plots
from benchmarks.harness.farad import REPORT, articles, load_groups
from benchmarks.harness.models import CHAT_MODEL, Generator, embed
from benchmarks.harness.results import write_result
from benchmarks.harness.runtimes import load_tokenizer
from benchmarks.unigram_edits import BLIND_EDITS, TokenDetector, random_edits, worst_edits
from benchmarks.unigram_renyi import check_bound
from benchmarks.unigram_texts import GAMMA, Sample, opening, samples
from ward_plugins import Detection
from ward_plugins.core.colours import Palette
from ward_plugins.core.detection import DEFAULT_ALPHA
from ward_plugins.owner.tokenizers import load_reader

SHARES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
REPEATS, RANDOM_TRIALS = 3, 20
PARAPHRASE = "Rewrite this passage in completely different words. Keep its meaning and its length."


def summary(detections: list[Detection]) -> dict[str, float]:
    return {
        "found": round(float(np.mean([each.verdict == "found" for each in detections])), 3),
        "median_z": round(float(np.median([each.z for each in detections])), 1),
    }


def series(points: list[list[Detection]]) -> dict[str, list[float]]:
    summaries = list(map(summary, points))
    return {name: [each[name] for each in summaries] for name in summaries[0]}


def under_blind_edits(marked: list[Sample], spare: list[str]) -> dict[str, object]:
    rng = random.Random(0)

    def edited(sample: Sample, edit, share: float) -> Detection:
        # Each word keeps the white space before it, so that an untouched one keeps its tokens.
        return sample.detect("".join(edit(_words(sample.text), share, rng, spare)))

    return {
        name: series([[edited(s, edit, share) for s in marked * REPEATS] for share in SHARES])
        for name, edit in BLIND_EDITS.items()
    }


def _words(text: str) -> list[str]:
    return re.findall(r"\s*\S+", text)


def under_paraphrase(marked: list[Sample], paraphraser: Generator, tokens: int) -> dict[str, float]:
    texts = [sample.text.strip() for sample in marked]
    prompts = [f"{PARAPHRASE}\n\nPassage: {text}" for text in texts]
    rewrites = paraphraser.generate(prompts, tokens * 5 // 4)
    pairs = list(zip(texts, rewrites, strict=True))
    kept = [len(_trigrams(old) & _trigrams(new)) / len(_trigrams(old)) for old, new in pairs]
    after = [sample.detect(text) for sample, text in zip(marked, rewrites, strict=True)]
    return {
        "texts": len(marked),
        **summary(after),
        "median_length_ratio": _median([len(new) / len(old) for old, new in pairs]),
        "median_similarity": _median((embed(texts) * embed(rewrites)).sum(axis=1)),
        "median_trigrams_kept": _median(kept),
        "trigrams_kept": [round(share, 2) for share in kept],
        "z": [round(each.z, 1) for each in after],
    }


def _trigrams(text: str) -> set[tuple[str, ...]]:
    words = text.casefold().split()
    return set(zip(words, words[1:], words[2:], strict=False))


def _median(values) -> float:
    return round(float(np.median(values)), 2)


def certificates(marked: list[Sample]) -> dict[str, float]:
    """Edits within each certificate, and how many more an editor with the key needs."""
    # The detector's own tokenizer: transformers' splits white space before a digit differently.
    tokenizer = load_reader(marked[0].scheme).tokenizer
    rng, size = random.Random(0), tokenizer.get_vocab_size()
    detector = TokenDetector(marked[0].scheme, size)
    certified, needed, within = [], [], []
    for sample in marked:
        tokens = tokenizer.encode(sample.text, add_special_tokens=False).ids
        before = sample.detect(sample.text)
        palette = Palette(sample.key.audit_key("default"), before.scheme)
        assert detector(tokens, palette).log10_p == before.log10_p
        if before.verdict != "found":
            continue
        count = before.certified_edits
        moves = worst_edits(tokens, palette, size, rng)
        rows = [random_edits(tokens, count, size, rng) for _ in range(RANDOM_TRIALS)]
        within += [detector(row, palette).verdict for row in [*rows, *islice(moves, count)]]
        beyond = enumerate(moves, start=count + 1)
        needed.append(next(n for n, row in beyond if detector(row, palette).verdict != "found"))
        certified.append(count)
    return {
        "texts": len(certified),
        "edited_texts": len(within),
        "verdicts_flipped": len(within) - within.count("found"),
        "median_certified": _median(certified),
        "median_needed_with_the_key": _median(needed),
        "flipped_by_one_edit_more": sum(n == c + 1 for n, c in zip(needed, certified, strict=True)),
    }


def by_length(marked: list[Sample], tokenizer, lengths: list[int]) -> dict[str, list[float]]:
    rows = [(sample, tokenizer.encode(sample.text)) for sample in marked]
    return series([[s.detect(tokenizer.decode(ids[:n])) for s, ids in rows] for n in lengths])


def quality(written: list[Sample], tokenizer) -> dict[str, object]:
    logs = np.array([sample.log_perplexity for sample in written])
    margin = 1.96 * logs.std(ddof=1) / math.sqrt(len(logs))
    rows = [tokenizer.encode(sample.text) for sample in written]
    return {
        "perplexity": round(math.exp(logs.mean()), 1),
        "interval": [round(math.exp(logs.mean() + side * margin), 1) for side in (-1, 1)],
        "distinct_tokens": _median([len(set(row)) / len(row) for row in rows]),
    }


def measure(options: argparse.Namespace) -> dict[str, object]:
    model, tokens = options.model, options.tokens
    sources = articles(load_groups(options.farad, REPORT[: options.texts]))
    openings = [opening(article.text) for article in sources]
    spare = [f" {word}" for article in sources for word in article.text.split()]
    tokenizer, paraphraser = load_tokenizer(model), Generator(options.paraphraser, temperature=0.7)
    unmarked = samples(model, openings, None, options.delta, tokens)
    lengths = [*range(5, 60, 5), *range(60, tokens + 1, 20)]
    schemes = {}
    for h in range(3):
        marked = samples(model, openings, h, options.delta, tokens)
        pairs = zip(marked, unmarked, strict=True)
        schemes[f"h={h}"] = {
            "marked": summary([sample.detect(sample.text) for sample in marked]),
            "unmarked": summary([sample.detect(plain.text) for sample, plain in pairs]),
            "quality": quality(marked, tokenizer),
            "by_length": by_length(marked, tokenizer, lengths),
            "edits": under_blind_edits(marked, spare),
            "paraphrase": under_paraphrase(marked[: options.paraphrases], paraphraser, tokens),
            "certificate": certificates(marked),
        }
    return {
        **{name: getattr(options, name) for name in ("model", "texts", "tokens", "delta")},
        "gamma": GAMMA,
        "alpha": DEFAULT_ALPHA,
        "paraphraser": paraphraser.name,
        "shares_edited": SHARES,
        "lengths": lengths,
        "unmarked_quality": quality(unmarked, tokenizer),
        "schemes": schemes,
        "renyi": check_bound(model, [sample.text for sample in unmarked[:2]]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("farad")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--paraphraser", default=CHAT_MODEL)
    parser.add_argument("--texts", type=int, default=32, help="for each scheme, up to 200")
    parser.add_argument("--paraphrases", type=int, default=16, help="for each scheme")
    parser.add_argument("--tokens", type=int, default=160)
    parser.add_argument("--delta", type=float, default=3.5)
    result = measure(parser.parse_args())
    print(write_result("unigram", result), *unigram_plots.draw(result), sep="\n")


if __name__ == "__main__":
    main()
