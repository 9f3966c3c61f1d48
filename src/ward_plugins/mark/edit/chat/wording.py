"""Rules for one option against the words that it would replace, whatever the other slots."""

import re
import unicodedata

from ward_plugins.core.words import split_words
from ward_plugins.mark.edit.local.inflection import article_for

_MOST_CHARS, _MOST_WORDS, _MOST_UNSPACED = 60, 6, 24
_LONGEST_ITEM = 120
_JOINERS = " -‐‑'’\u200c"
_ONE_SCRIPT = dict.fromkeys(("HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "IDEOGRAPHIC"), "CJK")
_UNSPACED = frozenset(("CJK", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"))

# The lists apply together, since the language is not known. A clash only costs a slot.
_NEGATIONS = """
    no not never none nothing nobody nowhere neither nor cannot without unless hardly scarcely
    barely non nicht nichts nie niemals niemand kein keine keinen keinem keiner keines ohne weder
    kaum ne pas jamais rien aucun aucune sans ni guère nunca jamás nada nadie ningún ninguno
    ninguna sin tampoco não nem nenhum nenhuma ninguém sem mai niente nulla nessun nessuno nessuna
    senza né niet geen nooit niets zonder bez nigdy не нет ни без никогда никто ничего нельзя
    لا لم لن ليس بدون غير नहीं न मत बिना 안 못"""
_NUMBERS = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred hundreds thousand thousands million millions billion billions trillion trillions dozen
    dozens half quarter twice second third fourth fifth percent
    zwei drei vier fünf sechs sieben acht neun zehn zwölf zwanzig hundert tausend halb
    deux trois quatre cinq sept huit neuf dix douze vingt cent mille milliard moitié
    dos tres cuatro cinco seis siete ocho nueve diez doce veinte cien mil millón millones mitad
    dois duas três quatro sete oito nove dez cem tre quattro cinque sette otto dieci cento
    twee drie vijf zes zeven negen tien honderd duizend
    два две три четыре пять шесть семь восемь девять десять сто тысяча тысяч миллион"""
_FIXED_WORDS = frozenset((_NEGATIONS + _NUMBERS).split())
# 非常 is "very".
_FIXED_PARTS = re.compile(
    r"n['’]t\b|\bn['’]|[不没沒未无無别別勿否]|非(?!常)|ない|なかっ|ません|않|없|ไม่"
)
_NEGATING_PREFIXES = "un in im il ir dis non anti mis des dé on не без".split()


def is_plain(wording: str) -> bool:
    """Whether it is a few whole words, with no number, negation, markup or hidden character."""
    if len(wording) > _MOST_CHARS or not is_movable(wording):
        return False
    most = _MOST_UNSPACED if scripts(wording) & _UNSPACED else _MOST_WORDS
    return len(split_words([wording]).ids) <= most


def is_movable(wording: str) -> bool:
    """The same for an item of a list, which may be longer."""
    if not 0 < len(wording) <= _LONGEST_ITEM or _FIXED_PARTS.search(wording):
        return False
    return (
        all(_is_letter(character) for character in wording if character not in _JOINERS)
        and wording[0].isalpha()
        and wording[-1] not in _JOINERS
        and not re.search(f"[{re.escape(_JOINERS)}]{{2}}", wording)
        and not _FIXED_WORDS.intersection(_words(wording))
    )


def fitted(option: str, original: str, passage: str) -> str | None:
    """The option in the passage's typography, or None if it may not replace `original`."""
    option = unicodedata.normalize("NFC", option.strip(" "))
    option = re.sub("['’]", "’" if re.search(r"\w’\w", passage) else "'", option)
    if original[0].isupper():
        option = option[:1].upper() + option[1:]
    lower = option[1:] if original[0].isupper() else option
    fits = (
        is_plain(option)
        and lower == lower.lower()
        and scripts(option) <= scripts(original)
        and ("\u200c" not in option or "\u200c" in passage)
        and not _negates(option, original)
        and not _negates(original, option)
    )
    return option if fits else None


def wrong_articles(passage: str, start: int, end: int, wording: str) -> int:
    """Counted, not mended: "a" and "an" are other words in Spanish and German."""
    text = passage[max(0, start - 5) : start] + wording + passage[end : end + _MOST_CHARS]
    pairs = re.findall(r"\b(an?)\s+(?=(\w+))", text.lower())
    return sum(article != article_for(word) for article, word in pairs)


def scripts(text: str) -> set[str]:
    names = (unicodedata.name(c, "").partition(" ")[0] for c in text if c not in _JOINERS)
    return {_ONE_SCRIPT.get(name, name) for name in names}


def _is_letter(character: str) -> bool:
    return (
        unicodedata.category(character)[0] in "LM"
        and not character.isnumeric()
        and not re.search("FILLER|VARIATION|INHERENT|JOINER", unicodedata.name(character, "FILLER"))
    )


def _words(wording: str) -> list[str]:
    return re.split("[ ‐‑-]", wording.lower())


def _negates(wording: str, other: str) -> bool:
    roots = [word for word in _words(other) if len(word) > 3]
    opposites = {prefix + root for root in roots for prefix in _NEGATING_PREFIXES}
    opposites |= {root.removesuffix("ful") + "less" for root in roots}
    return not opposites.isdisjoint(_words(wording))
