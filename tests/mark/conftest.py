import pytest

from support.prose import SynonymProposer
from ward_plugins import EditMarker, Scheme, Watermarker


@pytest.fixture
def proposer():
    return SynonymProposer()


@pytest.fixture
def watermarker(key, proposer):
    """Its windows are narrow enough that no option of the dense test prose is trimmed."""
    return Watermarker(marker=EditMarker(proposer, scheme=Scheme(h=24)))


@pytest.fixture
def mark(watermarker):
    return lambda text, **options: watermarker.mark([text], **options)[0].text
