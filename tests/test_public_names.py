"""The public surface. A name that was released stays, at the path it was released under."""

from importlib import import_module, metadata

import pytest

import ward_plugins

PUBLIC = {
    "ward_plugins": """AuditReport ChatProposer Citation Collection Detection EditMarker Editor
        Finding HouseStyle JsonEndpoint Limits LocalProposer MarkedDocument Notice
        OpenAIEndpoint ParaphraseMarker Proposer Provenance Reply ReviewedOptions
        Row ScanReport Scheme Skip Skipped Slot Store Target TargetUnavailable
        WardAuditor WardError WardLogitsProcessor Watermarker as_target ask_all
        detect make_canaries new_key note_provenance open_index remove_chunks
        scan_index verify_evidence write_catalogue write_notice""",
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


def test_the_version_is_that_of_the_distribution():
    assert ward_plugins.__version__ == metadata.version("ward-plugins")
