site_name: ward-plugins
site_dir: build/site
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
exclude_docs: hooks.py
hooks: [docs/hooks.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src, integrations/langchain, integrations/llamaindex]
          options:
            show_source: false
            show_root_heading: true
            show_root_full_path: false
            merge_init_into_class: true
            separate_signature: false
            filters: ["!^_", "!^model_config$"]
nav:
  - index.md
  - Start here:
      - marking.md
      - auditing.md
      - scanning.md
      - example.md
      - glossary.md
  - Owners:
      - wording.md
      - formats.md
      - sites.md
      - ci.md
      - keys.md
      - notices.md
      - catalogues.md
      - chat.md
      - canaries.md
      - paraphrase.md
  - Auditors:
      - targets.md
      - evidence.md
  - Providers:
      - stores.md
      - discovery.md
      - removal.md
  - Sceptics:
      - method.md
      - figures.md
      - reproducing.md
      - theory.md
  - Reference:
      - reference.md
      - commands.md
      - api.md
      - architecture.md
