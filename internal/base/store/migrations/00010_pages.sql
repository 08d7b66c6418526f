-- The answer to a paste, as compressed JSON. id is the secret in its page's address.
-- subjects names the runs and bugs that it shows, each between spaces.
CREATE TABLE history_pastes (
    id       TEXT PRIMARY KEY,
    expires  BIGINT NOT NULL,
    subjects TEXT NOT NULL,
    body     BYTEA NOT NULL
);
CREATE INDEX history_pastes_by_expiry ON history_pastes (expires);

-- A row for each signature that a run hit. The other columns are those of history_runs.
CREATE TABLE history_signature_runs (
    signature   TEXT NOT NULL,
    finished    BIGINT NOT NULL,
    id          BIGINT NOT NULL,
    result      TEXT NOT NULL,
    restriction TEXT NOT NULL
);

-- This splits history_reports.signatures into its lines. The databases share no function that finds a
-- character, so LTRIM drops the first line by trimming every character but the line break.
WITH RECURSIVE
    line (break) AS (VALUES ('
')),
    split (run, signature, rest) AS (
        SELECT run, '', signatures || break FROM history_reports CROSS JOIN line WHERE signatures <> ''
        UNION ALL
        SELECT run,
            SUBSTR(rest, 1, LENGTH(rest) - LENGTH(LTRIM(rest, REPLACE(rest, break, '')))),
            SUBSTR(LTRIM(rest, REPLACE(rest, break, '')), 2)
        FROM split CROSS JOIN line WHERE rest <> ''
    )
INSERT INTO history_signature_runs (signature, finished, id, result, restriction)
SELECT signature, finished, id, result, restriction FROM split CROSS JOIN history_runs WHERE id = run AND signature <> '';

CREATE INDEX history_runs_of_signature ON history_signature_runs (signature, finished DESC, id, result, restriction);

CREATE INDEX history_child_runs_of_group ON history_runs (grp, parent, restriction) WHERE parent <> 0;
