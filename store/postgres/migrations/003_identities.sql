-- The same changes as SQLite's, whose migration explains them. None of them reads or
-- rewrites a large table, so the locks are held for a moment however large the store is.

DROP TABLE compatibility;

UPDATE nodes SET about = jsonb_set(about::jsonb, '{stopped}', 'true')::text;

ALTER TABLE runs ADD COLUMN reached text NOT NULL DEFAULT '';

CREATE TABLE skipped_leases (
    group_hash text COLLATE "C" NOT NULL,
    ends_at    bigint NOT NULL,
    PRIMARY KEY (group_hash, ends_at)
);
