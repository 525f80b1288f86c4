"""The schema. Every name starts with `halo_`, since the database may be shared.

Times are seconds since the epoch, except the ledger's. Agents' text is stored only inside ASCII
JSON, so no NUL or broken Unicode reaches the database.

The migrations create these tables. They give each partial index the same condition on Postgres,
which is left out here, because naming that dialect would load it into every bot on SQLite.
"""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

metadata = MetaData()

people = Table(
    "halo_people",
    metadata,
    Column("name", Text, primary_key=True),
    Column("muted_until", Double),
    Column("remind_after", Double),
    Column("backup", Text),
    Column("backup_after", Double),
    Column("removed_at", Double),  # the row stays, since old questions refer to it
    Column("away_until", Double),
    Index("halo_people_away", "away_until", sqlite_where=text("away_until IS NOT NULL")),
)

aliases = Table(
    "halo_aliases",
    metadata,
    Column("alias", Text, primary_key=True),  # a login elsewhere, in lower case
    Column("person", Text, ForeignKey(people.c.name), nullable=False),
)

secrets = Table(
    "halo_secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("sealed", Text, nullable=False),
)

keys = Table(
    "halo_keys",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Column("allow_rules", Boolean, nullable=False, server_default=false()),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
    Column("approvers", Text),  # a JSON list, if the key is bound
    Column("quorum", Integer, nullable=False, server_default="1"),
    Column("room", Text),  # a room's name
    Column("link_prefix", Text),
    Column("rotated_at", Double),
    Column("old_hash", Text),  # of the secret from before the last rotation
    Column("old_secret_until", Double),
    Column("callback_prefix", Text),
    UniqueConstraint("hash", name="halo_keys_hash"),
)

chats = Table(
    "halo_chats",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("network", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("person", Text, ForeignKey(people.c.name)),
    Column("level", Text, nullable=False),
    Column("paired_at", Double),
    Column("wrong_guesses", Integer, nullable=False),
    Column("room", Text),  # the name under which a shared chat is paired
    Column("topic", Text, nullable=False, server_default=""),
    Column("problem", Text, nullable=False, server_default=""),
    UniqueConstraint("network", "address", name="halo_chats_address"),
    Index("halo_chats_person", "person", "network", unique=True),
    Index("halo_chats_room", "room", unique=True),
)

codes = Table(
    "halo_codes",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("network", Text, nullable=False),
    Column("person", Text, ForeignKey(people.c.name), nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("used_by", Integer, ForeignKey(chats.c.id)),
)

room_codes = Table(
    "halo_room_codes",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("network", Text, nullable=False),
    Column("room", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("used_by", Integer, ForeignKey(chats.c.id)),
)

invitations = Table(
    "halo_invitations",
    metadata,
    Column("token", Text, primary_key=True),
    Column("chat_id", Integer, ForeignKey(chats.c.id), nullable=False),
    Column("person", Text, ForeignKey(people.c.name), nullable=False),
    Column("name", Text, nullable=False),  # of the account
    Column("expires_at", Double, nullable=False),
    Column("message", Text),
)

questions = Table(
    "halo_questions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("origin", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("quorum", Integer, nullable=False),
    Column("opened_at", Double, nullable=False),
    Column("closed_at", Double),
    Column("progress", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("agent", Text, nullable=False, server_default=""),
    Column("session", Text, nullable=False, server_default=""),
    Column("act_id", Text, nullable=False, server_default=""),
    Column("outcome_id", Text, nullable=False, server_default=""),
    Column("outcome", Text),  # repeats `progress` once it is closed, for searching
    Index(
        "halo_questions_live",
        "origin",
        "subject",
        unique=True,
        sqlite_where=text("closed_at IS NULL"),
    ),
    Index("halo_questions_agent", "agent", sqlite_where=text("closed_at IS NULL")),
    Index(
        "halo_questions_closed",
        "closed_at",
        sqlite_where=text("closed_at IS NOT NULL"),
    ),
    sqlite_autoincrement=True,
)

recipients = Table(
    "halo_recipients",
    metadata,
    Column(
        "question_id", Integer, ForeignKey(questions.c.id, ondelete="CASCADE"), primary_key=True
    ),
    Column("person", Text, ForeignKey(people.c.name), primary_key=True),
    Column("known_as", Text, nullable=False),
    Column("stands_in_for", Text, nullable=False),
    Column("reminders", Integer, nullable=False),
    Column("since", Double, nullable=False, server_default="0"),
    Column("backup", Text, nullable=False, server_default=""),  # the last backup who was called
)

copies = Table(
    "halo_copies",
    metadata,
    Column("token", Text, primary_key=True),
    Column("question_id", Integer, ForeignKey(questions.c.id, ondelete="CASCADE"), nullable=False),
    Column("chat_id", Integer, ForeignKey(chats.c.id), nullable=False),
    Column("person", Text, ForeignKey(people.c.name)),  # none for a copy in a room
    Column("occasion", Text, nullable=False),
    Column("phase", Text, nullable=False),
    Column("pages_sent", Integer, nullable=False),
    Column("message", Text),
    Column("draft", Text, nullable=False),
    Column("presses", Text, nullable=False),
    Column("due", Integer),
    Column("revision", Integer, nullable=False),
    Index("halo_copies_question", "question_id"),
    Index(
        "halo_copies_due",
        "chat_id",
        "due",
        "question_id",
        sqlite_where=text("due IS NOT NULL"),
    ),
)

outbox = Table(
    "halo_outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("chat_id", Integer, ForeignKey(chats.c.id), nullable=False),
    Column("due", Integer, nullable=False),
    Column("pages_sent", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("card", Text, nullable=False),
    Column("key_id", Integer),  # of the agent that sent it, if one did
    Column("token", Text, nullable=False, server_default=""),  # of an invitation or a list
    Column("message", Text),  # if it replaces one
    Index("halo_outbox_due", "chat_id", "due", "id"),
    sqlite_autoincrement=True,
)

follows = Table(
    "halo_follows",
    metadata,
    Column("person", Text, ForeignKey(people.c.name), primary_key=True),
    Column("origin", Text, primary_key=True),
    Column("since", Double, nullable=False),
    Column("cursor", Text, nullable=False),
    Column("caught_up", Boolean, nullable=False),
    Column("failing_since", Double),
    Column("failure_told", Boolean, nullable=False),
)

news = Table(
    "halo_news",
    metadata,
    Column("person", Text, ForeignKey(people.c.name), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("at", Double, nullable=False),
)

health = Table(
    "halo_health",
    metadata,
    Column("part", Text, primary_key=True),
    Column("problem", Text, nullable=False),
    Column("since", Double, nullable=False),
    Column("state", Text, nullable=False, server_default="failing"),
    Column("person", Text),
    Column("blocked_chat", Integer),
)

sessions = Table(
    "halo_sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key_id", Integer, ForeignKey("halo_keys.id"), nullable=False),
    Column("label", Text, nullable=False),
    Column("rules", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

grants = Table(
    "halo_grants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key_id", Integer, ForeignKey("halo_keys.id"), nullable=False),
    Column("person", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("session", Text, nullable=False),  # from `scope`, to search by
    Column("subject", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double),
    Index("halo_grants_session", "key_id", "session"),
)

grant_lists = Table(
    "halo_grant_lists",
    metadata,
    Column("token", Text, primary_key=True),
    Column("chat_id", Integer, ForeignKey(chats.c.id), nullable=False),
    Column("person", Text, nullable=False),
    Column("grant_ids", Text, nullable=False),  # with spaces between them
    Column("message", Text),
    Column("created_at", Double, nullable=False),
)

asks = Table(
    "halo_asks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("question_id", Integer, ForeignKey("halo_questions.id"), nullable=False),
    Column("key_id", Integer, ForeignKey("halo_keys.id"), nullable=False),
    Column("idempotency", Text),
    Column("digest", Text, nullable=False),
    Column("session_id", Text, ForeignKey("halo_sessions.id")),
    Column("expires_at", Double),
    Column("lease", Double),
    Column("read_at", Double, nullable=False),
    Column("scope", Text),  # what a grant must hold to settle it while it waits
    Column("check_at", Double, server_default="0"),  # see `ask_checks.py`
    Index("halo_asks_check", "check_at", sqlite_where=text("check_at IS NOT NULL")),
    UniqueConstraint("question_id", name="halo_asks_question"),
    UniqueConstraint("key_id", "idempotency", name="halo_asks_idempotency"),
)

callbacks = Table(
    "halo_callbacks",
    metadata,
    Column("question_id", Integer, ForeignKey("halo_questions.id"), primary_key=True),
    Column("key_id", Integer, ForeignKey("halo_keys.id"), nullable=False),
    Column("url", Text, nullable=False),  # emptied once it has ended, since it can hold a secret
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("problem", Text, nullable=False),
    Column("due_at", Double),
    Column("ended_at", Double),
    Index("halo_callbacks_due", "state", "key_id", "due_at"),
)

webhooks = Table(
    "halo_webhooks",
    metadata,
    Column("url", Text, primary_key=True),
    Column("salt", Text, nullable=False),
)

seen_updates = Table(
    "halo_seen_updates",
    metadata,
    Column("network", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Index("halo_seen_updates_at", "at"),
    sqlite_with_rowid=False,
)

status_requests = Table(
    "halo_status_requests",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("chat_id", Integer, ForeignKey(chats.c.id), nullable=False),
    Column("command", Text, nullable=False),
    sqlite_autoincrement=True,
)

runs = Table(
    "halo_runs",
    metadata,
    Column("person", Text, ForeignKey("halo_people.name"), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("updated_at", Double, nullable=False),
    Column("run", Text, nullable=False),
)

a2a_tasks = Table(
    "halo_a2a_tasks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key_id", Integer, ForeignKey("halo_keys.id"), nullable=False),
    Column("person", Text, nullable=False),  # as addressed; a rule can decide for a name unknown
    Column("context_id", Text, nullable=False),
    Column("ask_id", Text, ForeignKey("halo_asks.id"), nullable=False),  # the latest
    Index("halo_a2a_tasks_owner", "key_id", "person"),
)

a2a_messages = Table(
    "halo_a2a_messages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("task_id", Text, ForeignKey("halo_a2a_tasks.id"), nullable=False),
    Column("key_id", Integer, ForeignKey("halo_keys.id"), nullable=False),
    Column("message_id", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("message", Text, nullable=False),
    UniqueConstraint("key_id", "message_id", name="halo_a2a_messages_once"),
    Index("halo_a2a_messages_task", "task_id", "id"),
    sqlite_autoincrement=True,
)

events = Table(
    "halo_events",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("at", Text, nullable=False),
    Column("idempotency", Text),
    Column("hash", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("keys_hash", Text, nullable=False),  # see `ledger.next_keys_hash`
    Index("halo_events_id", "id", unique=True),
    Index("halo_events_agent", "agent", "number"),
    Index("halo_events_at", "at"),
    Index("halo_events_session", "session", "at"),
    Index(
        "halo_events_idempotency",
        "agent",
        "idempotency",
        unique=True,
        sqlite_where=text("idempotency IS NOT NULL"),
    ),
)

# These two are the ledger's index; see `ledger_index.py`. This one has a row for each question.
decisions = Table(
    "halo_decisions",
    metadata,
    Column("id", Text, primary_key=True),  # of the question's event
    Column("agent", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("operation", Text, nullable=False),
    Column("command", Text),  # as JSON
    Column("state", Text, nullable=False),
    Column("first_at", Text, nullable=False),  # the times of its event and of its outcome
    Column("last_at", Text, nullable=False),
    Index("halo_decisions_operation", "operation", "last_at"),
    Index("halo_decisions_state", "state", "last_at"),
    Index(
        "halo_decisions_command",
        "last_at",
        sqlite_where=text("command IS NOT NULL"),
    ),
)

event_terms = Table(
    "halo_event_terms",
    metadata,
    Column("event_id", Text, primary_key=True),
    Column("term", Text, primary_key=True),  # an id that it links to, or person:NAME
    Index("halo_event_terms_term", "term", "event_id"),
    sqlite_with_rowid=False,
)

event_count = Table(
    "halo_event_count",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # there is one row
    Column("written", Integer, nullable=False),
)
