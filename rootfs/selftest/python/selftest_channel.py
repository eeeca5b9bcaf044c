"""The Python side of a task's channel to the supervisor, as in common/reply.h."""

import os

CHANNEL_FD = 3
FIELD_MAX_LENGTH = 1000


def reply(*fields: str) -> None:
    line = "\t".join(" ".join(field.split())[:FIELD_MAX_LENGTH] for field in fields)
    os.write(CHANNEL_FD, f"{line}\n".encode(errors="replace"))


def reply_finding(part: str, status: str, detail: str, fix: str = "") -> None:
    reply("finding", part, status, detail, fix)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
