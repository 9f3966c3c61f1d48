"""The ledger's tables, version by version.

A version only adds to the one before, so an upgrade rewrites nothing and can lose nothing.
"""

VERSION = 2
APPLICATION_ID = int.from_bytes(b"Ward")
KIND = "json_extract(body, '$.kind')"

# The default rollback journal, not WAL, so that the ledger at rest is always a single file.
VERSION_1 = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE records (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, original TEXT NOT NULL,
    published TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX records_by_original ON records (original);
CREATE INDEX records_by_published ON records (published);
CREATE TABLE variants (
    digest TEXT PRIMARY KEY, record INTEGER NOT NULL, text TEXT NOT NULL, edits TEXT NOT NULL);
CREATE TABLE superseded (id TEXT PRIMARY KEY, parent TEXT NOT NULL, body TEXT NOT NULL);
CREATE TABLE shingles (shingle INTEGER PRIMARY KEY, record INTEGER NOT NULL, variant TEXT);
CREATE TABLE schemes (label TEXT PRIMARY KEY, body TEXT NOT NULL, tokenizer TEXT);
CREATE TABLE audits (id TEXT PRIMARY KEY, target TEXT NOT NULL, body TEXT NOT NULL, result TEXT);
CREATE TABLE replies (
    audit TEXT NOT NULL, position INTEGER NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (audit, position));
"""

# `inherited` lists the records of version 1, which does not say what documents they were drawn
# for. `parts` lists the other records of a variant that has sentences from several.
VERSION_2 = f"""
PRAGMA user_version = 2;
CREATE INDEX records_by_kind ON records ({KIND});
CREATE TABLE inherited (record TEXT PRIMARY KEY);
INSERT INTO inherited SELECT id FROM records;
INSERT OR IGNORE INTO facts SELECT DISTINCT 'collection/' || json_extract(body, '$.collection'), ''
    FROM records WHERE json_extract(body, '$.collection') IS NOT NULL;
CREATE TABLE parts (variant TEXT NOT NULL, record TEXT NOT NULL, UNIQUE (variant, record));
CREATE TABLE documents (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, title TEXT, url TEXT, date TEXT,
    run TEXT NOT NULL);
CREATE INDEX documents_by_id ON documents (id);
CREATE TABLE holdings (
    document INTEGER NOT NULL, record TEXT NOT NULL, marked_at TEXT NOT NULL,
    UNIQUE (document, record));
CREATE INDEX holdings_by_record ON holdings (record);
CREATE TABLE texts (
    document INTEGER NOT NULL, request TEXT NOT NULL, marked_at TEXT NOT NULL,
    records TEXT NOT NULL, summary TEXT NOT NULL, format TEXT NOT NULL, text BLOB NOT NULL,
    UNIQUE (request, document));
CREATE INDEX texts_by_document ON texts (document);
"""
