"""The sizes at which the experiment runs, and the models that it runs on."""

from dataclasses import dataclass, replace

from benchmarks.harness.models import CHAT_MODEL, Generator
from benchmarks.paper.cells import (
    BASELINES,
    DEFENCES,
    MARKS,
    Cell,
    both,
    every_cell,
    inside,
    shares,
)

MODEL_HELP = (
    "A MODEL is NAME (int8 on the CPU), NAME@transformers, NAME@URL for an OpenAI-compatible "
    "endpoint, or NAME@URL#VARIABLE with the endpoint's key in that environment variable."
)
_TINY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass(frozen=True)
class Profile:
    target: Generator
    """The provider's model."""
    helper: Generator
    """Writes questions, and rewords for a provider who does that."""
    judge: Generator
    paraphraser: str
    """Local, because Ward biases its logits."""
    scorer: str
    """Local: SIB's auxiliary model."""
    summariser: str
    groups: range
    training_groups: range
    documents: int
    """The owner's. It is also the budget of queries."""
    baseline_documents: int
    """Those that a baseline asks about. It never stops early, and needs training as well."""
    training_documents: int
    canaries: int
    words: int | None
    """Articles are cut at the first end of a paragraph after this many."""
    k: int
    answer_tokens: int
    seeds: int
    budgets: tuple[int, ...]
    subsets: int
    """Accuracy at a budget of n is taken over this many random sets of n documents."""
    judged: int
    """Documents behind each measure of quality, and of following instructions."""
    cells: tuple[Cell, ...]


def chat_model(spec: str, batch_size: int = 13) -> Generator:
    model, _, place = spec.partition("@")
    runtime, _, variable = place.partition("#")
    # No default variable, or one service's key would be sent to every other that is named.
    return Generator(
        model, runtime or "ctranslate2", batch_size=batch_size, api_key_env=variable or None
    )


def _small_cells() -> tuple[Cell, ...]:
    """The most important first."""
    three = ("ward", "default", "canaries")
    return (
        *both(MARKS),
        *both(BASELINES),
        *shares(["ward", "default"]),
        *inside(three, prompt="defended"),
        *inside(["default"], questions="open"),
        *inside(["ward"], questions="built-in"),
        *(cell for defence in DEFENCES for cell in inside(three, defence=defence)),
        *inside(["ward", "default"], per_document=4),
        *(Cell("ward", delta=delta) for delta in (1.5, 2.5)),
        *(Cell("default", delta=delta) for delta in (0.0, 2.0)),
        Cell("ward", h=4),
    )


PAPER = Profile(
    target=chat_model("meta-llama/Llama-3.1-70B-Instruct@transformers"),
    helper=chat_model("meta-llama/Llama-3.1-8B-Instruct@transformers"),
    judge=chat_model("meta-llama/Llama-3.1-70B-Instruct@transformers"),
    paraphraser="meta-llama/Llama-3.1-8B-Instruct",
    scorer=CHAT_MODEL,
    summariser="facebook/bart-large-cnn",
    # The default marker was tuned on groups below 1000.
    groups=range(1000, 2000),
    training_groups=range(2000, 3000),
    documents=200,
    baseline_documents=200,
    training_documents=200,
    canaries=10,
    words=None,
    k=3,
    answer_tokens=600,
    seeds=5,
    budgets=(1, 2, 5, 10, 20, 40, 60, 80, 100, 150, 200),
    subsets=5,
    judged=200,
    cells=every_cell(),
)
SMALL = replace(
    PAPER,
    target=chat_model(CHAT_MODEL),
    helper=chat_model(CHAT_MODEL),
    judge=chat_model(CHAT_MODEL),
    paraphraser=CHAT_MODEL,
    scorer=_TINY_MODEL,
    groups=range(700, 800),
    training_groups=range(40),
    documents=25,
    baseline_documents=25,
    training_documents=10,
    canaries=5,
    words=80,
    k=2,
    answer_tokens=128,
    seeds=1,
    budgets=(1, 2, 3, 5, 10, 15, 20, 25),
    subsets=10,
    judged=6,
    cells=_small_cells(),
)
SMOKE = replace(
    SMALL,
    target=chat_model(_TINY_MODEL),
    helper=chat_model(_TINY_MODEL),
    judge=chat_model(_TINY_MODEL),
    paraphraser=_TINY_MODEL,
    groups=range(6),
    training_groups=range(6, 10),
    documents=2,
    training_documents=1,
    canaries=1,
    words=8,
    answer_tokens=16,
    budgets=(1, 2),
    subsets=1,
    judged=1,
    cells=every_cell(),
)
PROFILES = {"smoke": SMOKE, "small": SMALL, "paper": PAPER}
