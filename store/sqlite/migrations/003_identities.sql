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
