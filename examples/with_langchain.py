"""Mark, audit and scan with LangChain. Make a key first: ward-key new NAME"""

import tempfile
from pathlib import Path

from local_rag import build_chain, build_index, load

from langchain_ward import OptOutFilter, WardAuditor, WatermarkTransformer
from ward_plugins import scan_index, write_catalogue

# The owner marks articles before publishing them, with a catalogue for providers.
published = WatermarkTransformer().transform_documents(load("articles"))
catalogue = Path(tempfile.mkdtemp(), "owner.catalogue")
write_catalogue(catalogue)

# A provider ingests them with other text.
crawled = [*published, *load("rivals")]
index = build_index(crawled)
chain = build_chain(index)

# The owner questions the system.
report = WardAuditor(chain).run(published, max_queries=24)
print(report)

# An honest provider finds them in its index, or drops them at ingestion.
print(scan_index(index, catalogue))
kept = OptOutFilter(owners=catalogue).transform_documents(crawled)
print(f"The filter kept {len(kept)} of {len(crawled)} documents.")
