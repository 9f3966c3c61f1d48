"""Recognise the text that frameworks and services put where an answer would be.

Only the reply's own words are read, so nothing here can depend on a mark.
"""

import re

from ward_plugins.connect.faults import Failure, Refusal
from ward_plugins.connect.redaction import summarise

LONGEST_NOTICE = 300

# "None" is what str() makes of a missing answer.
_NO_ANSWER = re.compile(
    r"|None|Empty Response|Agent stopped due to (iteration limit or time limit|max iterations)\."
    r"|Sorry, need more steps to process this request\."
    r"|Model call limits exceeded: .*|(Tool|'.*' tool) call limit reached: .*"
)
# LangChain's retry middleware, and RAGFlow, which also appends its error to half an answer.
_REPORTED_ERROR = re.compile(r"\AModel call failed after \d+ attempt.*|^\*\*ERROR\*\*:.*", re.M)

_OPENING = r"\W*(?:(?:error|oops|sorry|(?:i|we)(?:'m|'re|\ am|\ are)\ sorry|\d{3})\W+(?:but\ )?)*"
# The clause must end there: "The service is unavailable on Sundays" is an answer.
_CLOSING = r"(?:\ (?:for\ (?:today|now|this\ \w+)|right\ now|at\ the\ moment))?\ ?(?:[^\w\ ]|$)"
_OUT_OF_QUOTA = re.compile(
    rf"""{_OPENING}(?:
        (?:(?:your|the)\ )?
        (?:(?:(?:hourly|daily|weekly|monthly|free|usage|message|question|request|query|token)\ )+
           (?:limit|quota|allowance)|quota)
        \ (?:(?:has\ been|is)\ )?(?:reached|exceeded|exhausted|used\ up)
      | you(?:'ve|\ have)?\ (?:reached|hit|exceeded|used(?:\ up|\ all(?:\ of)?)?)\ (?:your|the)
        \ (?:[\w'-]+\ ){{0,3}}(?:limit|quota|allowance|credits|messages|questions)
        (?:\ of\ \d+[\w\ ]*)?
      | (?:you(?:'re|\ are|'ve\ run|\ have\ run)\ )?out\ of\ (?:free\ )?(?:credits|messages|quota)
      | insufficient\ (?:credits?|quota)
    ){_CLOSING}""",
    re.VERBOSE,
)
_OUT_OF_SERVICE = re.compile(
    rf"""{_OPENING}(?:
        (?:(?:the|our|this)\ )?(?:service|servers?|model|assistant)\ (?:(?:is|are)\ )?
        (?:(?:temporarily|currently)\ )?
        (?:unavailable|overloaded|busy|at\ capacity|(?:down\ for|under)\ maintenance)
      | too\ many\ requests | rate\ limit\ (?:reached|exceeded) | internal\ server\ error
      | something\ went\ wrong | an\ (?:(?:unexpected|internal)\ )?error\ (?:has\ )?occurred
      | (?:please\ )?try\ again\ later
    ){_CLOSING}""",
    re.VERBOSE,
)


def refuse_stand_in(text: str) -> None:
    """Raise Refusal or Failure if `text` is no answer at all."""
    if _NO_ANSWER.fullmatch(text):
        raise Refusal("no answer")
    if error := _REPORTED_ERROR.search(text):
        raise Failure(summarise(f"the reply was an error: {error[0]}"))
    if len(text) <= LONGEST_NOTICE:
        words = " ".join(text.casefold().replace("’", "'").split())
        exhausted = _OUT_OF_QUOTA.match(words)
        if exhausted or _OUT_OF_SERVICE.match(words):
            raise Failure(summarise(f'the reply was a notice: "{text}"'), retry=not exhausted)
