"""The public surface. A name that was released stays, at the path it was released under."""

import inspect
import re
from importlib import import_module, metadata

import pytest

import ward_plugins

PUBLIC = {
    "ward_plugins": """AuditReport ChatProposer Citation Collection Detection EditMarker Editor
        Finding HouseStyle JsonEndpoint Limits LocalProposer MarkedDocument Notice
        OpenAIEndpoint ParaphraseMarker Proposer Provenance Reply ReviewedOptions
        Row ScanReport Scheme Scope Skip Skipped Slot Store Target
        TargetUnavailable WardAuditor WardError WardLogitsProcessor Watermarker
        as_target ask_all detect make_canaries new_key note_provenance open_index
        remove_chunks scan_index verify_evidence write_catalogue write_notice""",
    "ward_plugins.connect": """Asker Citation JsonEndpoint Limits OpenAIEndpoint Provenance
        Reply Target TargetUnavailable as_own_model as_target ask_all
        complete note_provenance run_sync""",
    "ward_plugins.scan.stores": """Chunk Collection Editor Fields Index Row Skip Store open_index
        text_digest""",
    "langchain_ward": "OptOutFilter WardAuditor WatermarkTransformer",
    "llama_index_ward": "OptOutFilter WardAuditor WatermarkTransformer",
}


@pytest.mark.parametrize("package", PUBLIC)
def test_a_package_exports_exactly_its_public_names(package):
    module, names = import_module(package), set(PUBLIC[package].split())
    assert set(module.__all__) == names
    assert names <= set(dir(module))
    assert all(getattr(module, name).__name__ == name for name in names)


def public_callables():
    for package in ("ward_plugins", "langchain_ward", "llama_index_ward"):
        for name in PUBLIC[package].split():
            yield f"{package}.{name}", getattr(import_module(package), name)


def undocumented(item):
    """Arguments that neither a docstring names nor one follows, as it does a field."""
    text = " ".join(re.findall(r'(?s)""".*?"""', source := inspect.getsource(item)))
    if inspect.isclass(item) and "__init__" not in vars(item):
        return []
    parameters = inspect.signature(item.__init__ if inspect.isclass(item) else item).parameters
    names = [name for name in parameters if name not in ("self", "cls") and name[0] != "_"]
    described = re.findall(r'(?m)^    (\w+):.*\n(?:     +.*\n|    \)\n)*    """', source)
    return [name for name in names if name not in described and not re.search(rf"\b{name}\b", text)]


def test_every_public_argument_is_documented():
    gaps = [f"{name}({gap})" for name, item in public_callables() for gap in undocumented(item)]
    assert not gaps, " ".join(gaps)


def test_the_version_is_that_of_the_distribution():
    assert ward_plugins.__version__ == metadata.version("ward-plugins")
