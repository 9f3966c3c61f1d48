import random

import pytest

from ward_plugins.core.lists import as_listing
from ward_plugins.mark.edit.local.lists import list_slots
from ward_plugins.mark.edit.local.tokens import tokenize


def slots(text):
    return list_slots(text, tokenize(text))


MOVABLE = [
    "The fund pays for [schools, clinics, and libraries].",
    "The plan offers [cheap fares and reliable buses].",
    "Farmers grow crops such as [potatoes, lentils and sunflowers].",
    "The report describes the [habits and preferences] of young readers.",
    "The new engine offers greater [efficiency and reliability].",
    "The council wants a more [transparent, inclusive, and responsive] process.",
    "The scheme aims to [reduce waste, protect wildlife, and improve air quality].",
    "You can use [an array or a vector].",
    "It trades with countries like [Brazil, Kenya and Vietnam].",
    "The law protects [tenants and\nlodgers].",
    "Exports of grapes, olives, [lemons, peaches, apricots, and melons] have doubled.",
    "[Teachers, environmentalists, and policymakers] met on the bridge.",
    "The club teaches [courage, humor, and community spirit].",
    "The report raises doubts about [privacy, data protection, and fairness].",
    "They have invested in [robotics, AI, and biotechnology].",
    "The food goes to [hotels, clubs and restaurants].",
    "Our workers are [versatile, intelligent, and hardworking].",
    "The fund pays for [clinics, libraries], and other services.",
    "The centre offers [concerts, lectures, workshops], and more.",
    "After the storm, [residents and officials] counted the cost.",
    "The scheme helps [investors and regulators] without raising taxes.",
    "The new rules will [reduce congestion and improve safety].",
    # The first item's adjective may belong to all, so it stays.
    "Local leaders, [environmentalists, and policymakers] met on the bridge.",
    "The town continues to grow [economically, socially, and culturally].",
    "They use a mix of [satellite, fiber], and cellular networks.",
    # The last item's edge is in doubt, so it stays.
    "The city has plans for [water, energy], and waste management.",
]


@pytest.mark.parametrize("marked", MOVABLE)
def test_a_list_is_offered_in_every_order_from_its_first_item_to_its_last(marked):
    text = marked.replace("[", "").replace("]", "")
    (slot,) = slots(text)
    assert (slot.start, slot.end) == (marked.index("["), marked.index("]") - 1)
    assert slot.options[0] == text[slot.start : slot.end]
    listing = as_listing(slot.options)
    assert len(set(listing.ranks)) == {2: 2, 3: 6, 4: 24}[len(listing.items)]


def test_the_capital_and_the_separators_stay_in_place():
    (slot,) = slots("Teachers, farmers, and union officials attended the meeting.")
    assert slot.options[0] == "Teachers, farmers, and union officials"
    assert slot.options[-1] == "Union officials, farmers, and teachers"


@pytest.mark.parametrize(
    ("text", "item"),
    [
        ("Teachers, farmers, and local officials attended the meeting.", "local officials"),
        ("It takes patience, humility, and a commitment to quality.", "a commitment to quality"),
    ],
)
def test_an_item_never_comes_first_if_its_words_would_then_spread(text, item):
    (slot,) = slots(text)
    assert len(slot.options) == 4 and all(item in option for option in slot.options)
    assert not [option for option in slot.options if option.lower().startswith(item)]


def test_only_orders_that_fit_the_article_are_offered():
    (slot,) = slots("It lays the ground for an informed, empathetic, and proactive society.")
    assert [option.split(",")[0] for option in slot.options] == 2 * ["informed"] + 2 * [
        "empathetic"
    ]


@pytest.mark.parametrize(
    "text",
    [
        # The order has a meaning, or is fixed.
        "Open the file, read the header, and close the connection.",
        "The team handles the design, testing, and deployment of new software.",
        "The winners were ranked by accuracy and reliability.",
        "They learned it through trial and error.",
        "The council studies the flora and fauna of the island.",
        "It serves local, national, and international customers.",
        "The shop is closed on Mondays and Thursdays.",
        "The paper was written by Maria Lopez and Daniel Chen.",
        "She works at the Institute of Science and Technology.",
        "Exports of barley and lentils rose 3% and 5%.",
        "The grants went to clinics and libraries, respectively.",
        "The fund pays for clinics and libraries. The latter are cheaper.",
        "The fund pays for clinics and other services.",
        "The method involves centrifugation, filtration, and incubation.",
        "The book describes the invasion and occupation of the island.",
        "The infection causes inflammation and paralysis.",
        "The crash led to bankruptcies and layoffs.",
        "The signal passes through receptors, neurons, and muscles.",
        "She lived in Vienna, Lisbon, and Chicago.",
        "The top sellers were novels, cookbooks, and atlases.",
        "We measured the ratio between protein and carbohydrate.",
        "The function takes a filename and a pattern.",
        "Results are grouped by customer, product, and currency.",
        "The course is divided into geometry, statistics, and algebra.",
        "Kenya's runners, swimmers, and cyclists came first, second, and third.",
        "They require coordination in their development, production and use.",
        "The rules engage all services, involve all services, and transcend all services.",
        "The law separates church and government.",
        "They lost friends and colleagues.",
        "The Senate gave its advice and consent.",
        "She spoke of her many and varied duties.",
        "It is found in solids, liquids, or gases.",
        "He served as Treasurer and President.",
        "He played for Marco Ruiz, Alan Hale and Peter Novak.",
        "The firm has offices in Austin, Texas, and Boston.",
        "This message and the attachments are private.",
        "They defend their own freedom and national independence.",
        "They want cheap housing and cheap electricity.",
        "The economy is not getting older and weaker; it is getting younger and stronger.",
        "The programs reflect and address the needs of the town.",
        "The app will attract visitors and generate income.",
        "The storm damaged fences, houses, and even bridges.",
        "The policy helps farmers and their families.",
        "I think you get it from chickens or something.",
        "The function returns a string and an integer.",
        "She said, “We need clinics and libraries.”",
        # Moving an item would move or break something else.
        "The decline comes from loss of habitat and pollution.",
        "They reported on water and energy consumption.",
        "The clinic treats dogs and small animals.",
        "The program supports small businesses and residents.",
        "They need shelter and access to clean water.",
        "It brings economic and public health benefits.",
        "It was an unusual and difficult decision.",
        "The study links Parkinson's disease and dementia.",
        "The firm sold tractors and farmers bought them.",
        "The dish needs parsley and sumac, a tart spice.",
        "It improves the safety and quality of life of residents.",
        "Burrows and Whitlock have built a model.",
        "It was studied in mice lacking insulin and humans.",
        "This includes Medicare, the largest program, and Medicaid.",
        "She met her new lawyer, a decorated veteran, and a foreign journalist.",
        "They seek a balance between machine and human intervention.",
        "We sang carols, ate cookies, and opened presents.",
        "Other towns are seeking to deepen democratic participation and foster transparency.",
        "It is driven by passionate scientists and community members.",
        "It shows that in the face of adversity, innovation triumphs, and knowledge is safe.",
        "The tags are used to track cattle or wild animals.",
        "The fan draws air from the centre of the device and spews it out.",
        "It leads to controls that become obsolete and stranded capital investments.",
        "We praise the agreement between our country and Canada.",
        "You get a card and attractive decal, wildlife and legislative alerts, and a book.",
        "Some come from people who lack control over their actions and fires lit by children.",
        "They are known by their common European ancestry, cultural traditions and Yiddish speech.",
        "It builds ties between producers and retailers, exporters and governments.",
        "She has a degree in agricultural and biological engineering.",
        "It is easier with the right resources and supportive frameworks.",
        "Sarah found help in understanding her stressors and strategies to cope.",
        "Strong winds destroyed some farm crops and damaged fences.",
        "It suffers from the pandemic and burgeoning technological reliance.",
        "It is a city for all of its inhabitants and generations yet to come.",
        "It gauges the frequency and age of onset of the disease.",
        "It happens when a supernova, a massive star, collapses and explodes.",
        "It makes rent control, price control, and priorities, allocations, and inventory controls "
        "essential.",
    ],
)
def test_nothing_is_offered_where_another_order_would_do_harm(text):
    assert slots(text) == []


def test_any_jumble_gives_only_well_formed_slots():
    words = " ".join(MOVABLE).replace("[", "").replace("]", "").split()
    words += ["and", "or", ",", "And", "İstanbul", "ßeta", "—", "(", "'", "\u00a0", "e.g."] * 3
    chance, found = random.Random(0), 0
    for _ in range(300):
        at = chance.randrange(len(words))
        chosen = words[at : at + 25]
        chosen.insert(chance.randrange(len(chosen)), chance.choice(words))
        text, done = " ".join(chosen), 0
        for slot in slots(text):
            assert done <= slot.start and slot.options[0] == text[slot.start : slot.end]
            assert as_listing(slot.options)
            done, found = slot.end, found + 1
    assert found > 100


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("It raises the income of Danish families and business enterprises.", "families"),
        ("The cut will induce more investment, production, and capacity use.", "investment"),
        ("We counted strokes, resuscitated sudden cardiac death or emergent surgery.", "death"),
        ("They can all stand up to ultraviolet light, moisture and movement.", "light"),
        ("We need more private housing, nursing homes, clinics, and libraries.", "homes"),
        ("We visited the farmer's markets, rustic restaurants, and noisy taverns.", "markets"),
        ("It serves federal employees, contractors, and military veterans.", "employees"),
        ("They face hurdles like entry fees, travel costs, and language barriers.", "hurdles"),
        ("They need funds, be it venture capital, angel investments, or loans.", "capital"),
    ],
)
def test_an_item_stays_if_its_first_word_may_belong_to_every_item(text, first):
    assert not [slot for slot in slots(text) if first in slot.options[0]]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("Frost hit the valley, with cherries, grapes, fruit and apple crops damaged.", "apple"),
        ("The focus is on progress, unity, and friendships that extend beyond it.", "friendships"),
        ("It calls for wise use of our land, water, forest, and mineral wealth.", "wealth"),
        (
            "It has shots against polio, tetanus, and the combined measles, mumps, and rubella.",
            "measles",
        ),
        ("Watch for odd addresses, attachments, and requests for private details.", "requests"),
        ("They sell telescopes, tripods, and software to plan a night's work.", "software"),
        ("It is a place where logistics, technology, and community coexist, we hear.", "coexist"),
    ],
)
def test_the_last_item_stays_if_its_end_is_in_doubt(text, last):
    assert not [slot for slot in slots(text) if last in slot.options[0]]
