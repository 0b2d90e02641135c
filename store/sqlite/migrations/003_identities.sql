-- Nodes of earlier formats cannot use a store of this one. They read this table in
-- every write, so one that was only frozen during the migration fails when it wakes.
DROP TABLE compatibility;

UPDATE nodes SET about = json_set(about, '$.stopped', json('true')) WHERE json_valid(about);

-- The step that a run stood at when an edit of its flow moved it. Back at that step,
-- the run is not delayed again, and has the idempotency key that it had there.
ALTER TABLE runs ADD COLUMN reached TEXT NOT NULL DEFAULT '';

-- The groups in which a step was skipped while it ran. It may go on until its lease ends.
CREATE TABLE skipped_leases (
    group_hash TEXT    NOT NULL,
    ends_at    INTEGER NOT NULL,
    PRIMARY KEY (group_hash, ends_at)
) STRICT, WITHOUT ROWID;

-- An erasure finds the alerts about a job here, and need not read the other events.
CREATE INDEX events_alerts ON events (type, key) WHERE source = 'hookonce';

-- One row for each saved file, kept for ever: see package store/files.
CREATE TABLE files (
    id          TEXT PRIMARY KEY,
    event_id    INTEGER NOT NULL,
    flow        TEXT NOT NULL,
    step        TEXT NOT NULL,
    destination TEXT NOT NULL,
    name_hash   TEXT NOT NULL,
    state       TEXT NOT NULL,
    due_at      INTEGER,
    details     TEXT NOT NULL
) STRICT;

CREATE INDEX files_event ON files (event_id);
CREATE INDEX files_name ON files (name_hash);
CREATE INDEX files_due ON files (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX files_removing ON files (destination, due_at) WHERE state = 'removing';

-- The folders and buckets that files are in, and how much each holds.
CREATE TABLE destinations (
    id       TEXT PRIMARY KEY,
    settings TEXT NOT NULL DEFAULT '{}',
    files    INTEGER NOT NULL DEFAULT 0,
    bytes    INTEGER NOT NULL DEFAULT 0,
    removing INTEGER NOT NULL DEFAULT 0
) STRICT;

-- The files that older outputs name get their rows in the background, from this event down.
INSERT INTO settings (name, value) SELECT 'files_backfill', CAST(e.id AS TEXT) FROM events e ORDER BY e.id DESC LIMIT 1;

-- What each full block of event ids counts, and the commits that have changed a block since: see totals.go.
CREATE TABLE block_totals (
    block      INTEGER PRIMARY KEY,
    events     INTEGER NOT NULL,
    duplicates INTEGER NOT NULL,
    conflicts  INTEGER NOT NULL,
    runs       INTEGER NOT NULL
) STRICT;

CREATE TABLE stale_blocks (
    block INTEGER NOT NULL,
    nonce INTEGER NOT NULL,
    PRIMARY KEY (block, nonce)
) STRICT, WITHOUT ROWID;

-- When a run that was held behind others of its group got its turn.
ALTER TABLE runs ADD COLUMN turn_at INTEGER;

-- An expectation has a random id, from which its URLs and idempotency keys are made.
-- One from an earlier format gets it when it is first read.
ALTER TABLE expectations ADD COLUMN uid        TEXT;
ALTER TABLE expectations ADD COLUMN own_id     INTEGER NOT NULL DEFAULT 0; -- 1 if its id is not a job's.
ALTER TABLE expectations ADD COLUMN flow       TEXT    NOT NULL DEFAULT '';
ALTER TABLE expectations ADD COLUMN key_prefix TEXT    NOT NULL DEFAULT '';
ALTER TABLE expectations ADD COLUMN try        INTEGER NOT NULL DEFAULT 1;
-- These two are NULL during the first try.
ALTER TABLE expectations ADD COLUMN reopened_at    INTEGER;
ALTER TABLE expectations ADD COLUMN first_deadline INTEGER;

CREATE UNIQUE INDEX expectations_uid ON expectations (uid) WHERE uid IS NOT NULL;

-- The events that came by an expectation's webhook URL or idempotency key. A row outlives
-- its expectation, so that no duplicate can give the event to another.
CREATE TABLE bindings (
    event_id INTEGER PRIMARY KEY,
    uid      TEXT    NOT NULL,
    try      INTEGER NOT NULL,
    ended_at INTEGER -- When it was bound, if it ends its job. Else NULL.
) STRICT;

CREATE INDEX bindings_uid ON bindings (uid);

-- The runs that have died, until their job.stuck events are stored.
CREATE TABLE deaths (
    event_id INTEGER NOT NULL,
    flow     TEXT    NOT NULL,
    token    INTEGER NOT NULL,
    PRIMARY KEY (event_id, flow, token)
) STRICT, WITHOUT ROWID;

-- Who has changed what. An entry has a log_at until a node has logged it.
CREATE TABLE audit (
    id        TEXT    PRIMARY KEY,
    at        INTEGER NOT NULL,
    actor     TEXT    NOT NULL,
    action    TEXT    NOT NULL,
    selection TEXT    NOT NULL,
    changed   INTEGER NOT NULL,
    log_at    INTEGER
) STRICT;
CREATE INDEX audit_by_time ON audit (at, id);
CREATE INDEX audit_unlogged ON audit (log_at) WHERE log_at IS NOT NULL;

-- Who confirmed a change, and its entry in the audit.
ALTER TABLE changes ADD COLUMN actor TEXT NOT NULL DEFAULT '';
ALTER TABLE changes ADD COLUMN audit_id TEXT NOT NULL DEFAULT '';
ALTER TABLE run_history ADD COLUMN actor TEXT NOT NULL DEFAULT '';
