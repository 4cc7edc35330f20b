-- +goose Up
-- What a bot has yet to read. While a row is here, catch-up starts from it, wherever the cursor and the floor are.
CREATE TABLE gaps (
    bot     INTEGER NOT NULL,
    channel INTEGER NOT NULL,
    archive INTEGER NOT NULL, -- 1 for the list of the channel's archived threads, 0 for its messages.
    after   INTEGER NOT NULL,
    PRIMARY KEY (bot, channel, archive)
) STRICT, WITHOUT ROWID;

-- The latest resumes, which put a message that is read late in its place.
CREATE TABLE lifts (
    kind    TEXT NOT NULL,
    profile TEXT NOT NULL,
    channel INTEGER NOT NULL,
    halted  INTEGER NOT NULL, -- When the halt began, as a snowflake. 0 stands for any halt that is not known yet.
    resumed INTEGER NOT NULL,
    PRIMARY KEY (resumed, kind, profile, channel, halted)
) STRICT, WITHOUT ROWID;
