"""Regular English endings. The lexicon spells out every irregular word."""

import re


def _with_s(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if re.search("(s|x|z|ch|sh)$", word) else "s")


def noun_forms(word: str) -> list[str]:
    return [word, _with_s(word)]


def verb_forms(word: str) -> list[str]:
    """Base, third person, past, participle and -ing form. A particle stays as it is."""
    verb, space, particle = word.partition(" ")
    past = verb[:-1] + "ied" if re.search("[^aeiou]y$", verb) else verb.removesuffix("e") + "ed"
    ing = (verb if verb.endswith(("ee", "oe", "ye")) else verb.removesuffix("e")) + "ing"
    return [form + space + particle for form in (verb, _with_s(verb), past, past, ing)]


def article_for(word: str) -> str:
    vowel_sound = re.match("[aeiou]|hono|honest|hour|heir", word) and not re.match(
        "eu|one\\b|once|u[bklrst][aeiou]|uni(?![mnd]|ll)|unanim|unidir", word
    )
    return "an" if vowel_sound else "a"
