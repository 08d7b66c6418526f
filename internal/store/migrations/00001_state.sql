-- +goose Up
-- Small facts that outlive a process: cursors of pollers and versions of rules.
CREATE TABLE state (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
