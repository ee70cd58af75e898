-- Version 1. Each record is JSON; the other columns are what it is looked up by.
CREATE TABLE goals (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

CREATE TABLE todos (
    seq INTEGER PRIMARY KEY,
    goal TEXT NOT NULL REFERENCES goals,
    id TEXT NOT NULL,
    done INTEGER NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (goal, id)
) STRICT;
CREATE INDEX todos_by_state ON todos (goal, done, seq);

CREATE TABLE leases (
    goal TEXT NOT NULL REFERENCES goals,
    todo TEXT NOT NULL,
    released INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (goal, todo)
) STRICT;
CREATE INDEX leases_by_state ON leases (goal, released);

-- Times are microseconds since 1970.
CREATE TABLE runs (
    goal TEXT NOT NULL REFERENCES goals,
    at INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (goal, at)
) STRICT;

CREATE TABLE spends (
    goal TEXT NOT NULL REFERENCES goals,
    at INTEGER NOT NULL,
    slots INTEGER NOT NULL,
    agent TEXT NOT NULL,
    turn TEXT,
    PRIMARY KEY (goal, at)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX spends_by_turn ON spends (goal, agent, turn) WHERE turn IS NOT NULL;

-- One for each write, with the records as it left them.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    goal TEXT NOT NULL REFERENCES goals,
    kind TEXT NOT NULL,
    changes TEXT NOT NULL
) STRICT;
