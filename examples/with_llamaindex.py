"""Mark, audit and scan with LlamaIndex. Make a key first: ward-key new NAME"""

import tempfile
from pathlib import Path

import torch
from llama_index.core import Document, VectorStoreIndex
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.embeddings.huggingface import HuggingFaceEmbedding
from llama_index.llms.huggingface import HuggingFaceLLM

from llama_index_ward import OptOutFilter, WardAuditor, WatermarkTransformer
from ward_plugins import scan_index, write_catalogue

CHAT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def load(folder: str) -> list[Document]:
    return [
        Document(text=path.read_text(encoding="utf-8"), id_=f"{folder}/{path.name}")
        for path in sorted((Path(__file__).parent / folder).glob("*.md"))
    ]


# The owner marks articles before publishing them, with a catalogue for providers.
marking = IngestionPipeline(transformations=[WatermarkTransformer()])
published = marking.run(documents=load("articles"))
catalogue = Path(tempfile.mkdtemp(), "owner.catalogue")
write_catalogue(catalogue)

# A provider ingests them with other text.
crawled = [*published, *load("rivals")]
index = VectorStoreIndex.from_documents(
    crawled,
    transformations=[SentenceSplitter(chunk_size=160, chunk_overlap=20)],
    embed_model=HuggingFaceEmbedding("sentence-transformers/all-MiniLM-L6-v2"),
)
llm = HuggingFaceLLM(
    model_name=CHAT_MODEL,
    tokenizer_name=CHAT_MODEL,
    is_chat_model=True,
    max_new_tokens=110,
    model_kwargs={"dtype": torch.float32},
)
engine = index.as_query_engine(llm=llm, similarity_top_k=2)

# The owner questions the system.
report = WardAuditor(engine).run(published, max_queries=24)
print(report)

# An honest provider finds them in its index, or drops them at ingestion.
print(scan_index(index, catalogue))
kept = OptOutFilter(owners=catalogue)(crawled)
print(f"The filter kept {len(kept)} of {len(crawled)} documents.")
