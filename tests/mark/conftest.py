import pytest

from support.prose import SynonymProposer
from ward_plugins import EditMarker, Watermarker


@pytest.fixture
def proposer():
    return SynonymProposer()


@pytest.fixture
def watermarker(key, proposer):
    return Watermarker(marker=EditMarker(proposer))


@pytest.fixture
def mark(watermarker):
    return lambda text, **options: watermarker.mark([text], **options)[0].text
