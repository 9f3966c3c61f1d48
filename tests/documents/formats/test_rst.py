import pytest
from docutils.core import publish_doctree
from docutils.parsers.rst import directives, roles
from hypothesis import given, settings
from hypothesis import strategies as st

from support.editing import case, swap_text
from ward_plugins.documents import UnreadableError, find_labels, find_passages, named_document

PAGE = r"""
:orphan:
:title: Ferries

.. _big-label:

A big title
===========

The BIG ferry and ``big`` code, :func:`big`, :ref:`a big one <big>`, `a big link
<https://example.org/big>`_, big_, |big|, **a big button** and a BIG note [#]_
run \* BIG \* on. *A BIG stretch of more than six words in italics.* So BIG::

    a big literal block.

- A BIG item that
  is BIG and wraps.

  #. A BIG step.

big term
	A BIG definition.

:big field: A big value.

.. note:: A BIG note that
   is BIG.

   .. warning::
      :class: big

      A BIG warning.

.. py:function:: big(a, big,
                     big)
   :module: big

   Returns a BIG thing.

.. versionchanged:: 2.0 A big argument.

.. admonition:: A big title.

   A BIG body.

.. code-block:: text

   A big sample.

.. include:: big.rst

.. unknown:: big

   A big mystery.

.. A big comment.

.. |big| replace:: A big substitution.

.. [#] A big footnote.

>>> big()

| A big line
| of verse.

Someone said, in a BIG way:

    A big quotation.

=========== ===
A big cell. b
=========== ===

.. ward:off

A big promise.

.. ward:on

The BIG end.
"""


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_only_prose_changes(mark, line_end):
    before, after = case(mark + PAGE.replace("\n", line_end))
    assert swap_text(before, "a.rst") == after


def test_a_passage_reads_as_the_built_page_does():
    source = "See :ref:`the\nguide <x>`, :class:`~a.Ferry`, `docs <https://a.b>`_ or *this* [1]_ ::"
    (passage,) = find_passages(source + "\n\n  code\n", "rst")
    assert passage.text == "See the guide, Ferry, docs or this"


def test_labels_details_and_the_switch():
    document = named_document(case(PAGE)[0], "a.rst")
    assert {"A big title", "big term", "a big link", "a big button"} <= set(find_labels(document))
    assert document.title == "Ferries"
    assert (
        named_document("=====\nBoats\n=====\n\n:date: 2024-05-02\n", "a.rst").date == "2024-05-02"
    )
    assert swap_text(":ward: off\n\nA big one.", "a.rst") == ":ward: off\n\nA big one."


def test_what_sphinx_registered_is_neither_run_nor_disturbed(monkeypatch):
    def fail(*arguments, **settings):
        raise AssertionError

    monkeypatch.setitem(directives._directives, "note", fail)
    monkeypatch.setitem(roles._roles, "", fail)
    assert len(find_passages(".. note:: A `big` one.\n\n- .. note:: Another.", "rst")) == 2
    assert roles._roles[""] is fail


def shape(source):
    tree = publish_doctree(source, settings_overrides={"report_level": 5, "halt_level": 5})
    return [node.tagname for node in tree.findall() if node.tagname != "#text"]


@settings(max_examples=120)
@given(
    st.lists(
        st.sampled_from(
            ["big", "big ", " big", " ", "\n", "\n\n", "\n- ", "\n   ", "\n---\n", *"*`_|\\:."]
        ),
        max_size=14,
    ),
    st.sampled_from(["large", "a b", "*x*", "x_", "`", "|", "1.", "-", "..", "x::", ""]),
)
def test_any_edit_keeps_the_structure_or_is_refused(pieces, words):
    source = "".join(["A big ", *pieces, " big end."])
    try:
        edited = swap_text(source, "a.rst", new=words)
    except UnreadableError:
        assert not words.isalpha()
    else:
        assert shape(edited) == shape(source)


@pytest.mark.parametrize("gap", [" ", "\n", "\xa0"])
def test_the_target_of_a_role_is_not_seen(gap):
    (passage,) = find_passages(f"Look at :ref:`the map{gap}<map>` first.", "rst")
    assert passage.text == "Look at the map first."
