"""Scripted models: an editor for ChatProposer's two prompts, and a writer of canaries."""

import json
import re

STORY = "Rain fell on {place}. The ducks [[0]], [[1]] and [[2]] hid, but [[3]] went out to dance."
QUESTION = "What are the names of the four ducks in the rain at {place}?"


def offers(*slots):
    """A reply from (text, options) or (text, options, before) tuples."""
    keys = ("text", "options", "before")
    items = [dict(zip(keys, slot, strict=False)) for slot in slots]
    return json.dumps({"slots": items}, ensure_ascii=False)


def is_check(prompt):
    return prompt.startswith("You are a strict proofreader")


def numbered_options(prompt):
    rows = [json.loads(line) for line in re.findall(r'^\{"excerpt".*', prompt, re.MULTILINE)]
    return {int(n): option for row in rows for n, option in row["options"].items()}


class Editor:
    """Offers `synonyms` wherever the passage has them, and approves all but `unfaithful`."""

    def __init__(self, synonyms=None, *, reply=None, unfaithful=()):
        self.synonyms, self.reply = synonyms, reply
        self.unfaithful = {"cancelled", "starts", "eliminates", *unfaithful}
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
    def __init__(self, story=STORY, question=QUESTION):
        self.fields, self.prompts = {"story": story, "question": question}, []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        place = re.search(r"invented place (\w+)", prompt)[1]
        return json.dumps({name: text.format(place=place) for name, text in self.fields.items()})
