"""Telling a page's article from what stands round it: comments, consent, offers and terms.

Missing some of the article costs a few slots, and marking a reader's comment or a refund offer
changes words that are not the owner's to change. So doubt means outside.
"""

import re
from collections.abc import Iterator, Sequence

from ward_plugins.core.paragraphs import Span
from ward_plugins.documents.base import Selectors
from ward_plugins.documents.boilerplate import is_side_heading
from ward_plugins.documents.pages.tree import Node, matching

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

# Words in a class, id, role or microdata name.
_OTHER_TEXT = re.compile(
    r"""comments?(?:list)? | disqus | discussion | repl(?:y|ies) | respond | responses | reviews?
      | testimonials? | webmentions? | ugc | feedback | guestbook | (?:pull|block)?quotes?
      | cookies?(?:bar|bot|banner|notice|consent)? | consent | gdpr | ccpa | cmp | onetrust
      | offers? | promo(?:tions?)? | cta | deals? | coupon | discount | pricing | refunds?
      | guarantee | upsell | newsletter | subscri(?:be|ption) | signup | donat(?:e|ion)
      | ads? | advert\w* | sponsor\w* | affiliate
      | legal | terms | tos | privacy | disclaimer | disclosure | copyright | licen[cs]e
      | fineprint | smallprint | (?:alert)?dialog | modal | popup | bio""",
    re.VERBOSE,
)
# Themes also put these on wrappers of the whole article, such as "content-sidebar-wrap".
_LAYOUT = re.compile(
    r"""aside | form | complementary | sidebar | nav | navigation | menu | masthead | banner
      | footer | toc | pagination | related | recommended | teasers? | share | sharing | social
      | paywall | byline | author""",
    re.VERBOSE,
)
_NAMING_ATTRIBUTES = ("role", "itemprop", "itemtype", "aria-label", "data-component", "data-testid")
# Classes that say what a post is about, or what else the page has.
_DESCRIPTIVE = re.compile(r"(?:tag|category|author|type|has|with|no|is)-(?!bio|box|info)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# With more prose than this beside its article elements, a page is not just a list of posts.
_LONGEST_INTRODUCTION = 200
_CONTENT_NAMES = frozenset(
    "article article-body content entry entry-content main main-content post post-content "
    "story".split()
)


def outside_article(nodes: Sequence[Node], selectors: Selectors) -> Iterator[Span]:
    """The stretches of the source that are not the article. They may overlap."""
    selected = matching(nodes, selectors.select)
    side = _side_matter(nodes, selected)
    roots = selected if selectors.select else _find_articles(nodes, side)
    if not selectors.select and not any(root.tag == "article" for root in roots):
        # Inside the article's own text, these are teasers or comments.
        enclosing = _with_ancestors(roots)
        side |= {node for node in nodes if node.tag == "article" and node not in enclosing}
    done = 0
    for root in roots:
        yield done, root.start
        done = max(done, root.end)
    yield done, nodes[0].end
    for node in [*side, *matching(nodes, selectors.skip)]:
        yield node.start, node.end
    exempt = _with_ancestors(selected)
    for node in nodes:
        yield from _side_sections(node, exempt)


def _side_matter(nodes: Sequence[Node], selected: Sequence[Node]) -> set[Node]:
    """Elements whose tag or names say that they are not the article."""
    landmarks = [node for node in nodes if _is_main(node) or _is_body(node)]
    within = landmarks[0] if landmarks else nodes[0]
    titles = [node for node in nodes if node.tag == "h1" and within.contains(node)]
    # Pages with several h1 elements use them in comments and dialogs too.
    exempt = _with_ancestors([*selected, *landmarks, *(titles if len(titles) == 1 else ())])
    names = {node: _names(node) for node in nodes if node not in exempt}
    side = {node for node, words in names.items() if any(map(_OTHER_TEXT.fullmatch, words))}
    # By the HTML standard, an article inside another is a comment on it or a related piece.
    in_article: set[Node | None] = set()
    for node in nodes:
        if node.tag == "article" and node.parent in in_article and node not in exempt:
            side.add(node)
        if node.tag == "article" or node.parent in in_article:
            in_article.add(node)
    prose = _prose_within(nodes, side)
    for node, words in names.items():
        is_wrapper = node.tag != "aside" and 4 * prose[node] > 3 * prose[nodes[0]]
        if not is_wrapper and any(map(_LAYOUT.fullmatch, words)):
            side.add(node)
    return side


def _find_articles(nodes: Sequence[Node], side: set[Node]) -> list[Node]:
    prose = _prose_within(nodes, side)
    within = nodes[0]
    candidates = _outside(nodes, side)
    if mains := [node for node in candidates if _is_main(node) and prose[node]]:
        within = max(mains, key=prose.__getitem__)
        candidates = [node for node in candidates if within.contains(node)]
    if bodies := [node for node in candidates if _is_body(node)]:
        return bodies
    articles = [node for node in candidates if node.tag == "article" and prose[node]]
    titled = _with_ancestors([node for node in candidates if node.tag == "h1"])
    if own := [node for node in articles if node in titled]:
        return own
    rest = prose[within] - sum(map(prose.__getitem__, articles))
    if articles and rest < (prose[articles[0]] if len(articles) == 1 else _LONGEST_INTRODUCTION):
        return articles
    if not mains:
        for node in candidates:
            named = not _CONTENT_NAMES.isdisjoint([*node.classes, node.attributes.get("id")])
            if named and 2 * prose[node] > prose[within]:
                return [node]
    return [within]


def _side_sections(parent: Node, exempt: set[Node]) -> Iterator[Span]:
    """From each heading such as "3 comments" to the next heading that is not below it."""
    opened: Node | None = None
    for child in parent.children:
        if child.tag in HEADINGS or child in exempt:
            if opened and (child in exempt or child.tag <= opened.tag):
                yield opened.start, child.start
                opened = None
            if not opened and child.tag in HEADINGS[1:] and is_side_heading(child.label):
                opened = child
    if opened:
        yield opened.start, parent.end


def _names(node: Node) -> list[str]:
    attributes = node.attributes
    if node.tag in ("html", "body"):
        return []
    names = [name for name in node.classes if not _DESCRIPTIVE.match(name)]
    names += [attributes[name] for name in _NAMING_ATTRIBUTES if name in attributes]
    # Documentation tools make an id of a section's heading, whatever that is about.
    is_slug = "section" in (node.tag, *node.classes) and any(
        child.tag in HEADINGS and _words(child.label) == _words(attributes.get("id", ""))
        for child in node.children[:3]
    )
    if not is_slug:
        names.append(attributes.get("id", ""))
    return [node.tag, *_words(" ".join(names))]


def _words(names: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(names)]


def _is_main(node: Node) -> bool:
    return node.tag == "main" or node.attributes.get("role") == "main"


def _is_body(node: Node) -> bool:
    return "articleBody" in node.attributes.get("itemprop", "")


def _with_ancestors(nodes: Sequence[Node]) -> set[Node]:
    found: set[Node] = set()
    for start in nodes:
        node: Node | None = start
        while node and node not in found:
            found.add(node)
            node = node.parent
    return found


def _outside(nodes: Sequence[Node], side: set[Node]) -> list[Node]:
    inside: set[Node | None] = set(side)
    for node in nodes:
        if node.parent in inside:
            inside.add(node)
    return [node for node in nodes if node not in inside]


def _prose_within(nodes: Sequence[Node], side: set[Node]) -> dict[Node, int]:
    prose = {node: node.prose for node in nodes}
    for node in reversed(nodes):
        if node.parent and node not in side:
            prose[node.parent] += prose[node]
    return prose
