-- The index of what failed runs printed. Package textindex describes its three tables.
-- runs counts the runs that have a text of this template.
CREATE TABLE history_templates (
    id   BIGINT PRIMARY KEY,
    hash BIGINT NOT NULL,
    runs BIGINT NOT NULL
);
CREATE UNIQUE INDEX history_templates_by_hash ON history_templates (hash);

CREATE TABLE history_template_pages (
    id        BIGINT PRIMARY KEY,
    templates BYTEA NOT NULL
);

-- finished and recorded are the latest of the block's runs.
CREATE TABLE history_text_blocks (
    id        BIGINT PRIMARY KEY,
    finished  BIGINT NOT NULL,
    recorded  BIGINT NOT NULL,
    entries   BYTEA NOT NULL,
    variables BYTEA NOT NULL
);

-- A search reads these columns whole, and PostgreSQL takes longer to inflate them than to read them.
-- postgres: ALTER TABLE history_template_pages ALTER templates SET STORAGE EXTERNAL;
-- postgres: ALTER TABLE history_text_blocks ALTER entries SET STORAGE EXTERNAL, ALTER variables SET STORAGE EXTERNAL;

-- text_block is 0 for a run that passed, and for one that an older version recorded
-- until its texts have been indexed.
ALTER TABLE history_runs ADD COLUMN text_block BIGINT NOT NULL DEFAULT 0;
CREATE INDEX history_unindexed_runs ON history_runs (finished) WHERE text_block = 0 AND result <> 'success';

-- The blocking tests that failed in a run. test is a hash of the test's name.
CREATE TABLE history_tests (
    run      BIGINT NOT NULL,
    test     BIGINT NOT NULL,
    job      BIGINT NOT NULL,
    finished BIGINT NOT NULL,
    PRIMARY KEY (run, test)
);
CREATE INDEX history_failures_of_test ON history_tests (test, finished, job);
