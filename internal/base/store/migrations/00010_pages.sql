-- The answer to a paste, as compressed JSON. id is the secret in its page's address.
-- subjects names the runs and bugs that it shows, each between spaces.
CREATE TABLE history_pastes (
    id       TEXT PRIMARY KEY,
    expires  BIGINT NOT NULL,
    subjects TEXT NOT NULL,
    body     BYTEA NOT NULL
);
CREATE INDEX history_pastes_by_expiry ON history_pastes (expires);

-- A signature's runs are found by scanning this index, which is far smaller than the reports.
CREATE INDEX history_signatures_of_run ON history_reports (signatures, run) WHERE signatures <> '';

CREATE INDEX history_child_runs_of_group ON history_runs (grp, parent, restriction) WHERE parent <> 0;
