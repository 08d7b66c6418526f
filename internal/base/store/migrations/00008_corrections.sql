-- What people said a failure's cause really is. It holds for the failures that have
-- its fingerprint and qualifier, and the latest that an audience may see is in force.
CREATE TABLE history_corrections (
    post         TEXT PRIMARY KEY, -- the answer on which it was made
    subject      TEXT NOT NULL,    -- the run or bug of that answer, as in history_votes
    url          TEXT NOT NULL,    -- of that run
    restriction  TEXT NOT NULL,
    fingerprint  TEXT NOT NULL,
    basis        TEXT NOT NULL,
    qualifier    TEXT NOT NULL,
    title        TEXT NOT NULL,    -- empty if the person only said that the answer is wrong
    category     TEXT NOT NULL,
    chosen       TEXT NOT NULL,    -- the fingerprint of the finding that the person chose, if any
    chosen_basis TEXT NOT NULL,
    author       TEXT NOT NULL,
    made         BIGINT NOT NULL   -- Unix nanoseconds
);

-- Finds the answer that a follow-up in a thread is about.
CREATE INDEX posts_thread ON posts (destination, thread);
