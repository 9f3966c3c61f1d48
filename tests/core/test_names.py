import re

from ward_plugins.core.names import NAME_COUNT, name_at, names_in


def test_no_name_is_offensive():
    names = "\n".join(map(name_at, range(NAME_COUNT))).lower()
    words = "bimbo dildo homo jiz kunt murder nazi pedo porn puta sambo sodom tard turd vomit vulva"
    assert not re.findall(words.replace(" ", "|"), names)
    assert not re.findall("^(?:hindu|jesu|loli|perv|yid)", names, re.MULTILINE)


def test_a_spare_stem_is_read_back_and_the_one_it_replaced_is_no_name():
    spare = next(index for index in range(NAME_COUNT) if name_at(index).startswith("Y"))
    assert names_in(name_at(spare)) == {spare}
    assert names_in("Naziford") == set()
