"""The second call, in which the model judges each option in its place."""

from collections.abc import Sequence
from itertools import count

from ward_plugins.core.lists import as_listing
from ward_plugins.core.records import Slot, digest
from ward_plugins.mark.edit.chat.prompts import check_prompt, json_objects
from ward_plugins.mark.verbatim import narrowed

# Mixed in with the real options, to expose a model that approves without judging.
_CONTROLS = {
    ("The match was ", "postponed", " because of the fog."): {"cancelled": False},
    ("Repairs to the pier will ", "begin", " in the spring."): {"starts": False, "start": True},
    ("The new filter ", "reduces", " the noise from the pump."): {"eliminates": False},
}
_LIST_CONTROLS = {
    ("She ", "unlocked the shed and fetched the spade", "."): {
        "fetched the spade and unlocked the shed": False
    },
}
# So that a passage cannot show places of its own.
_PLAIN_BRACKETS = str.maketrans("⟦⟧", "[]")


class Check:
    """The passage is shown once, with every place marked, among sentences with known verdicts."""

    def __init__(self, passage: str, slots: Sequence[Slot]) -> None:
        has_list = any(as_listing(slot.options) for slot in slots)
        controls = _CONTROLS | _LIST_CONTROLS if has_list else _CONTROLS
        self._next_number = map(str, count(1))
        self._numbers: dict[Slot, dict[str, str]] = {}
        self._known: dict[str, bool] = {}
        texts = []
        for control in sorted([None, *controls], key=lambda each: digest(passage, each)):
            if control is None:
                texts.append(self._marked(passage.translate(_PLAIN_BRACKETS), slots))
            else:
                before, original, after = control
                numbered = self._numbered(list(controls[control]))
                self._known |= {n: controls[control][option] for n, option in numbered.items()}
                texts.append(before + _place(original, numbered) + after)
        self.prompt = check_prompt(texts)

    def read(self, reply: str) -> set[str] | None:
        """The numbers that the model keeps. None if its verdict cannot be trusted."""
        lists = [item["keep"] for item in json_objects(reply) if isinstance(item.get("keep"), list)]
        kept = set(map(str, lists[0])) if len(lists) == 1 else set()
        sound = all((number in kept) == faithful for number, faithful in self._known.items())
        return kept if sound else None

    def approved(self, kept: set[str]) -> list[Slot]:
        slots = []
        for slot, numbered in self._numbers.items():
            if numbered.keys() <= kept:
                slots.append(slot)
            elif not as_listing(slot.options):
                slots += narrowed(slot, [option for n, option in numbered.items() if n in kept])
        return slots

    def _marked(self, passage: str, slots: Sequence[Slot]) -> str:
        text, position = "", 0
        for slot in slots:
            self._numbers[slot] = self._numbered(_to_judge(slot))
            text += passage[position : slot.start] + _place(slot.options[0], self._numbers[slot])
            position = slot.end
        return text + passage[position:]

    def _numbered(self, options: Sequence[str]) -> dict[str, str]:
        return {next(self._next_number): option for option in options}


def _place(original: str, numbered: dict[str, str]) -> str:
    return "⟦" + " | ".join([original, *(f"{n}: {each}" for n, each in numbered.items())]) + "⟧"


def _to_judge(slot: Slot) -> Sequence[str]:
    """A list stands or falls by its rotations, which put each item first once and last once."""
    if not (listing := as_listing(slot.options)):
        return slot.options[1:]
    size = len(listing.items)
    turns = {tuple((place + turn) % size for place in range(size)) for turn in range(1, size)}
    return [o for o, ranks in zip(slot.options, listing.ranks, strict=True) if ranks in turns]
