-- The same changes as SQLite's, whose migration explains them. None of them rewrites
-- a large table, and only the index events_alerts has to read one.

DROP TABLE compatibility;

UPDATE nodes SET about = jsonb_set(about::jsonb, '{stopped}', 'true')::text;

ALTER TABLE runs ADD COLUMN reached text NOT NULL DEFAULT '';

CREATE TABLE skipped_leases (
    group_hash text COLLATE "C" NOT NULL,
    ends_at    bigint NOT NULL,
    PRIMARY KEY (group_hash, ends_at)
);

CREATE INDEX events_alerts ON events (type, key) WHERE source = 'hookonce';

-- One row for each saved file, kept for ever: see package store/files.
CREATE TABLE files (
    id          text COLLATE "C" PRIMARY KEY,
    event_id    bigint NOT NULL,
    flow        text NOT NULL,
    step        text NOT NULL,
    destination text NOT NULL,
    name_hash   text COLLATE "C" NOT NULL,
    state       text NOT NULL,
    due_at      bigint,
    details     text NOT NULL
);

CREATE INDEX files_event ON files (event_id);
CREATE INDEX files_name ON files (name_hash);
CREATE INDEX files_due ON files (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX files_removing ON files (destination, due_at) WHERE state = 'removing';

-- The folders and buckets that files are in, and how much each holds.
CREATE TABLE destinations (
    id       text PRIMARY KEY,
    settings text NOT NULL DEFAULT '{}',
    files    bigint NOT NULL DEFAULT 0,
    bytes    bigint NOT NULL DEFAULT 0,
    removing bigint NOT NULL DEFAULT 0
);

-- The files that older outputs name get their rows in the background, from this event down.
INSERT INTO settings (name, value) SELECT 'files_backfill', CAST(e.id AS text) FROM events e ORDER BY e.id DESC LIMIT 1;

CREATE TABLE block_totals (
    block      bigint PRIMARY KEY,
    events     bigint NOT NULL,
    duplicates bigint NOT NULL,
    conflicts  bigint NOT NULL,
    runs       bigint NOT NULL
);

CREATE TABLE stale_blocks (
    block bigint NOT NULL,
    nonce bigint NOT NULL,
    PRIMARY KEY (block, nonce)
);

ALTER TABLE runs ADD COLUMN turn_at bigint;

ALTER TABLE expectations
    ADD COLUMN uid            text COLLATE "C",
    ADD COLUMN own_id         bigint NOT NULL DEFAULT 0,
    ADD COLUMN flow           text NOT NULL DEFAULT '',
    ADD COLUMN key_prefix     text NOT NULL DEFAULT '',
    ADD COLUMN try            bigint NOT NULL DEFAULT 1,
    ADD COLUMN reopened_at    bigint,
    ADD COLUMN first_deadline bigint;

-- This reads the table once, and finds no row to index.
CREATE UNIQUE INDEX expectations_uid ON expectations (uid) WHERE uid IS NOT NULL;

CREATE TABLE bindings (
    event_id bigint PRIMARY KEY,
    uid      text COLLATE "C" NOT NULL,
    try      bigint NOT NULL,
    ended_at bigint
);

CREATE INDEX bindings_uid ON bindings (uid);

CREATE TABLE deaths (
    event_id bigint NOT NULL,
    flow     text COLLATE "C" NOT NULL,
    token    bigint NOT NULL,
    PRIMARY KEY (event_id, flow, token)
);

CREATE TABLE audit (
    id        text COLLATE "C" PRIMARY KEY,
    at        bigint NOT NULL,
    actor     text NOT NULL,
    action    text NOT NULL,
    selection text NOT NULL,
    changed   bigint NOT NULL,
    log_at    bigint
);
CREATE INDEX audit_by_time ON audit (at, id);
CREATE INDEX audit_unlogged ON audit (log_at) WHERE log_at IS NOT NULL;

ALTER TABLE changes ADD COLUMN actor text NOT NULL DEFAULT '', ADD COLUMN audit_id text NOT NULL DEFAULT '';
ALTER TABLE run_history ADD COLUMN actor text NOT NULL DEFAULT '';
