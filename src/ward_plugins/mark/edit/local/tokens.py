"""English text as words and punctuation, with the classes that lexicon conditions name."""

import re
from dataclasses import dataclass

from ward_plugins.mark.quotations import quoted_spans

_TOKEN = re.compile(r"\w+(?:['’&‐‑-]\w+)*(?:-(?=[\s,]))?|\S")
_ABBREVIATIONS = frozenset("dr mr mrs ms prof st mt gen gov sen rep rev capt lt sgt vs no".split())
_NO_OWNERS = frozenset("let here what who where how when why one".split())
_WORD_CLASSES = {
    "DET": "a an the this that these those my your his her its our their each every some any no",
    "BE": "am is are was were be been being isn't aren't wasn't weren't it's that's there's "
    "they're we're you're i'm he's she's",
    "HAVE": "has have had having hasn't haven't hadn't they've we've you've i've",
    "MODAL": "to can could may might must shall should will would cannot can't won't couldn't "
    "wouldn't shouldn't they'll we'll you'll it'll i'll",
    "PREP": "of in on at by for from to with without within about across after against along amid "
    "among around as before behind between beyond despite during into like near off onto out over "
    "per through throughout toward towards under until up upon via",
    "PRON": "i you he she it we they there that who",
}
_CLASSES_OF: dict[str, set[str]] = {}
for _name, _words in _WORD_CLASSES.items():
    for _word in _words.split():
        _CLASSES_OF.setdefault(_word, set()).add(_name)

TAGGED_CLASSES = {
    "NOUN": ("NOUN", "SINGULAR"),
    "NOUNS": ("NOUN", "PLURAL"),
    "NAME": ("PROPER",),
    "ADJ": ("ADJECTIVE",),
    "ADV": ("ADVERB",),
    "VERB": ("VERB",),
    "VERBS": ("TENSED", "PRESENT"),
    "PAST": ("TENSED", "PAST"),
    "ING": ("VERBING",),
    "PARTICIPLE": ("PARTICIPLE",),
}
"""The classes that each of the tagger's tags gives."""

CLASSES = frozenset("START COMMA END ING ED LY NAME NUMBER OWNER".split()).union(
    _WORD_CLASSES, *TAGGED_CLASSES.values()
)


@dataclass(slots=True)
class Token:
    start: int
    end: int
    word: str
    """In lower case, with a straight apostrophe."""
    labels: set[str]
    """The word and its classes. START means that the next token begins a sentence."""
    sentence: int
    fixed: bool = False
    """Part of a name, a number or a quotation."""


def tokenize(text: str) -> list[Token]:
    """The tokens of a passage, between two empty ones that stand for its edges."""
    tokens = [Token(0, 0, "", {"START"}, 0, fixed=True)]
    for match in _TOKEN.finditer(text):
        previous, written = tokens[-1], match[0]
        word = written.lower().replace("’", "'")
        begins = "START" in previous.labels
        labels = {word, *word_classes(word)}
        if written != written.lower() and not (begins and written[1:] == written[1:].lower()):
            labels.add("NAME")
        if word == "." and (previous.word in _ABBREVIATIONS or _is_initial(previous)):
            labels -= {"START", "END"}
        elif begins and not word[0].isalnum():
            labels.add("START")
        new_sentence = begins and word[0].isalnum() and previous.word not in ("", ":")
        tokens.append(Token(*match.span(), word, labels, previous.sentence + new_sentence))
    tokens.append(Token(len(text), len(text), "", {"END"}, tokens[-1].sentence, fixed=True))
    _fix_names(text, tokens)
    _fix_quotations(text, tokens)
    return tokens


def _is_initial(token: Token) -> bool:
    return len(token.word) == 1 and token.word.isalpha()


def word_classes(word: str) -> set[str]:
    if word in ".!?:…":
        return {"START", "END"}
    if word in ";,—–()":
        return {"END" if word == ";" else "COMMA"}
    classes = set(_CLASSES_OF.get(word, ()))
    if word[0].isdigit() or word in "$£€":
        classes.add("NUMBER")
    if word.endswith("'s") and not classes and word[:-2] not in _NO_OWNERS:
        classes.add("OWNER")
    if len(word) > 4 and not classes:
        classes.update(end.upper() for end in ("ing", "ed", "ly") if word.endswith(end))
    return classes


def _fix_names(text: str, tokens: list[Token]) -> None:
    names = {token.word for token in tokens if "NAME" in token.labels}
    for previous, token, following in zip(tokens, tokens[1:], tokens[2:], strict=False):
        before_name = "NAME" in following.labels and following.word[:2] not in ("i", "i'")
        if text[token.start].isupper():
            # At the start of a sentence, only its company shows whether a capital is a name.
            token.fixed = before_name or token.word in names
        else:
            inside_name = before_name and text[previous.start].isupper() and "PREP" in token.labels
            token.fixed = inside_name or "NUMBER" in token.labels


def _fix_quotations(text: str, tokens: list[Token]) -> None:
    quoted = bytearray(len(text) + 1)
    for start, end in quoted_spans(text):
        quoted[start:end] = b"\1" * (end - start)
    for token in tokens:
        token.fixed |= bool(quoted[token.start])
