"""Scripted models: an editor for ChatProposer's two prompts, and a writer of canaries."""

import json
import re

STORY = "The {club} was started one spring by [[0]] and [[1]], and [[0s]] still rows there."
QUESTION = "Who started the {club}?"
WRONG_CONTROLS = {"cancelled", "starts", "eliminates", "fetched the spade and unlocked the shed"}
_SYLLABLES = [first + vowel for first in "bdfgklmnrv" for vowel in "aeiou"]


def offers(*slots, lists=()):
    """A reply from (text, options) or (text, options, before) tuples, and the items of lists."""
    keys = ("text", "options", "before")
    items = [dict(zip(keys, slot, strict=False)) for slot in slots]
    return json.dumps(
        {"lists": [{"items": each} for each in lists], "slots": items}, ensure_ascii=False
    )


def is_check(prompt):
    return prompt.startswith("You are a strict proofreader")


def numbered_options(prompt):
    texts = [json.loads(line) for line in re.findall(r'^".*', prompt, re.MULTILINE)]
    places = "".join(re.findall("⟦.*?⟧", "".join(texts)))
    return {int(n): option for n, option in re.findall(r"\| (\d+): (.*?)(?= \||⟧)", places)}


class Editor:
    """Offers `synonyms` wherever the passage has them, and approves all but `unfaithful`."""

    def __init__(self, synonyms=None, *, reply=None, unfaithful=()):
        self.synonyms, self.reply = synonyms, reply
        self.unfaithful = {*WRONG_CONTROLS, *unfaithful}
        self.prompts = []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        if is_check(prompt):
            options = numbered_options(prompt)
            return json.dumps({"keep": [n for n in options if options[n] not in self.unfaithful]})
        if self.reply is not None:
            return self.reply
        passage, _ = json.JSONDecoder().raw_decode(prompt.partition("\nPassage: ")[2])
        return offers(*(item for item in self.synonyms.items() if item[0] in passage))


class Writer:
    """Writes of another club each time."""

    def __init__(self, story=STORY, question=QUESTION, **fields):
        self.prompts = []
        self.fields = {
            "page": f"# Water\n\nMany towns lie on a wide, slow river.\n\n{story}\n\nSo it goes.",
            "example": "{club}",
            "question": question,
            "given_names": " ".join(f"Jo{each}" for each in _SYLLABLES),
            "surnames": " ".join(f"Hal{each}n" for each in _SYLLABLES),
            **fields,
        }

    def __call__(self, prompt):
        self.prompts.append(prompt)
        club = f"Ash{_SYLLABLES[len(self.prompts) % 50]}ton Rowing Club"
        return json.dumps({name: text.format(club=club) for name, text in self.fields.items()})
