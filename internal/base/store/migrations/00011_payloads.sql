-- What the release controller and GitHub answered: streams, payloads, changelogs and diffs.
CREATE TABLE payload_cache (
    name    TEXT PRIMARY KEY,
    expires BIGINT NOT NULL,
    body    BYTEA NOT NULL
);
CREATE INDEX payload_cache_expiry ON payload_cache (expires);

CREATE INDEX history_runs_of_payload ON history_runs (to_version, finished) WHERE pull = '' AND parent = 0;
