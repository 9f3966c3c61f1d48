"""English titles and phrases that give away legal text, offers and readers' comments."""

import re

_LEGAL = r"""
    terms(?:[ ](?:of[ ](?:service|use|sale)|(?:and[ ])?conditions)(?:[ ]of[ ]\w+)?)? | tos | eula
  | (?:privacy|cookies?|refunds?|returns?|cancellation|shipping|acceptable[ ]use)
    (?:[ ](?:and[ ])?(?:privacy|cookies?|refunds?|returns?))?[ ](?:policy|notice|statement)
  | privacy | legal(?:[ ]notices?)? | disclaimer | imprint | impressum | licen[cs]e | copyright
  | (?:end[ ]user[ ])?(?:licen[cs]e|user|subscriber|data[ ]processing)[ ]agreement
  | code[ ]of[ ]conduct
"""
_LEGAL_TITLE = re.compile(rf"(?:our[ ])?(?:{_LEGAL})", re.VERBOSE)
_SIDE_HEADING = re.compile(
    rf"""(?:our[ ])?(?:{_LEGAL})
      | (?:(?:\d+|one|no|readers?|reader[ ]s|customer|user|latest|recent)[ ])
        (?:comments?|responses?|replies|reviews?|thoughts?)(?:[ ](?:on|to)[ ].*)?
      | (?:comments|replies|reviews)(?:[ ]\d+)? | testimonials | leave[ ]a[ ](?:reply|comment)
      | join[ ]the[ ](?:discussion|conversation) | what[ ](?:our[ ])?(?:readers|customers)[ ]say
      | subscribe(?:[ ](?:now|today))? | newsletter | (?:special|limited[ ]time)[ ]offers?
      | money[ ]back[ ]guarantee | related[ ](?:posts|articles|stories) | about[ ]the[ ]author""",
    re.VERBOSE,
)
_NOTICE = re.compile(
    r"""\b(?: (?:we|(?:this|our)[ ](?:web)?site)[ ]uses?[ ](?:\w+[ ])?cookies
          | by[ ](?:continuing|using|clicking|signing|subscribing)\b[^.]{0,120}
            \byou[ ](?:agree|consent|accept)
          | all[ ]rights[ ]reserved | money-back[ ]guarantee | your[ ]money[ ]back
          | we(?:[ ]will|['’]ll)[ ](?:\w+[ ])?refund | cancel[ ](?:at[ ])?any[ ]?time
          | (?:subscribe[ ]to|sign[ ]up[ ](?:for|to))[ ]our\b )""",
    re.VERBOSE | re.IGNORECASE,
)
# Between a page's own title and the site's name.
_TITLE_SEPARATOR = re.compile(r" [-–—|·•:»]+ ")


def is_legal_title(title: str) -> bool:
    """Whether a title or file name is that of terms, a policy or a licence."""
    return any(_LEGAL_TITLE.fullmatch(_plain(part)) for part in _TITLE_SEPARATOR.split(title))


def is_side_heading(heading: str) -> bool:
    """Whether a heading starts comments, an offer or terms."""
    return bool(_SIDE_HEADING.fullmatch(_plain(heading)))


def is_notice(paragraph: str) -> bool:
    """Whether a paragraph asks for consent, makes an offer or reserves rights."""
    return bool(_NOTICE.search(paragraph))


def _plain(title: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", title.lower()))
