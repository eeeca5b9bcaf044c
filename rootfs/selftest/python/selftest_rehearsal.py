"""Loads the modules and commands of each package in a plan, in a process for each package.

`build PLAN JOBS REPORT` writes what happened as JSON. `node PLAN SECONDS` replies to the self-test,
and stops after that time unless it is 0.
"""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selftest_channel import lacks_driver, reply, reply_finding

if TYPE_CHECKING:  # images may have Python 3.8
    Record = dict[str, Any]

TRIAL = Path(__file__).with_name("selftest_trial.py")
MAX_TRIAL_SECONDS = 600
MAX_JOBS = 8  # each may hold a whole framework in memory
OUTPUT_TAIL = 2000


def info_lines(package: Record, name: str) -> list[str]:
    paths = (Path(directory, name) for directory in package["info"])
    texts = [path.read_text("utf-8", "replace") for path in paths if path.is_file()]
    return [line.strip() for text in texts for line in text.splitlines()]


def commands(package: Record) -> dict[str, str]:
    """By path. One that says that it needs an extra is left out."""
    found, section = {}, ""
    for line in info_lines(package, "entry_points.txt"):
        section = line if line.startswith("[") else section
        match = re.fullmatch(r"([^#;=][^=]*?)\s*=\s*([\w.]+)\s*:\s*([\w.]+)", line)
        if match and section == "[console_scripts]":
            found[f"{sys.prefix}/bin/{match[1]}"] = f"{match[2]}:{match[3]}"
    return found


def extra_with(package: Record, module: str) -> str | None:
    """The package's smallest extra that has a requirement named like the module."""
    name = module.partition(".")[0].lower().replace("_", "-")
    names = {name, f"py{name}", f"python-{name}", f"{name}-python"}
    extras: dict[str, set[str]] = {}
    for line in info_lines(package, "METADATA"):
        match = re.match(r"Requires-Dist:\s*([\w.-]+).*extra\s*==\s*['\"]([^'\"]+)", line)
        if match:
            extras.setdefault(match[2], set()).add(match[1].lower().replace("_", "-"))
    fitting = [extra for extra, requirements in extras.items() if requirements & names]
    return min(fitting, key=lambda extra: len(extras[extra]), default=None)


def trial_run(subjects: dict[str, str], seconds: float) -> list[Record]:
    """The outcomes up to the first that ended the process."""
    with tempfile.NamedTemporaryFile("r") as results, tempfile.TemporaryFile() as output:
        arguments = [f"{name}={target}" for name, target in subjects.items()]
        command = [sys.executable, "-B", str(TRIAL), results.name, *arguments]
        try:
            status = subprocess.call(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, timeout=seconds
            )
            end = f"the process exited with status {status}"
            if status < 0:
                end = f"the process was killed by {signal.Signals(-status).name}"
        except subprocess.TimeoutExpired:
            end = f"it had not finished after {seconds:.0f} s"
        output.seek(max(0, output.seek(0, os.SEEK_END) - OUTPUT_TAIL))
        printed = output.read().decode(errors="replace").strip()
        outcomes = {each["name"]: each for each in map(json.loads, results)}
    ended = {"errors": [end], "ended": True}
    begun = list(outcomes.values()) or [{"name": next(iter(subjects))}]
    return [
        {**(each if "errors" in each else {**each, **ended}), "output": printed} for each in begun
    ]


def trials_run(subjects: dict[str, str], deadline: float) -> list[Record]:
    """What is not finished by the deadline is left out."""
    outcomes: list[Record] = []
    while len(outcomes) < len(subjects) and time.monotonic() < deadline:
        rest = dict(list(subjects.items())[len(outcomes) :])
        outcomes += trial_run(rest, min(MAX_TRIAL_SECONDS, deadline - time.monotonic()))
        if outcomes[-1].get("ended") and time.monotonic() >= deadline:
            outcomes.pop()
    return outcomes


def is_unshipped(outcome: Record, target: str) -> bool:
    """Whether an entry point names code that its package does not have."""
    if not outcome["errors"]:
        return False
    module, is_command, _ = target.partition(":")
    lacks_function = outcome["errors"][0].startswith("AttributeError") and not outcome.get("place")
    return bool(is_command) and (
        lacks_function or f"{module}.".startswith(f"{outcome.get('absent')}.")
    )


def judge(package: Record, subjects: dict[str, str], outcomes: list[Record]) -> None:
    """Gives each a status: "pass", "driver", "optional" or "fail"."""
    loading = [subjects[each["name"]] for each in outcomes if not each["errors"]]
    has_shipped_command = any(
        ":" in subjects[each["name"]] and not is_unshipped(each, subjects[each["name"]])
        for each in outcomes
    )
    for each in outcomes:
        each["package"] = package["name"]
        each["extra"] = extra_with(package, each["absent"]) if each.get("absent") else None
        told = [*each["errors"], each["output"] if each.get("ended") else ""]
        if not each["errors"]:
            each["status"] = "pass"
        elif lacks_driver("\n".join(told)):
            each["status"] = "driver"
        elif (each["extra"] and loading) or (
            has_shipped_command and is_unshipped(each, subjects[each["name"]])
        ):
            each["status"] = "optional"
        else:
            each["status"] = "fail"


def rehearse(package: Record, plan: Record, deadline: float) -> list[Record] | None:
    """None if there was no time to finish."""
    subjects = {**{module: module for module in package["modules"]}, **commands(package)}
    subjects = {name: target for name, target in subjects.items() if name not in plan["excused"]}
    outcomes = trials_run(subjects, deadline)
    # Many extensions expect their user to import the framework first.
    first = {module: module for module in plan["frameworks"] if module not in subjects}
    if first and any("cannot open shared object" in str(each["errors"]) for each in outcomes):
        outcomes = trials_run({**first, **subjects}, deadline)[len(first) :]
    judge(package, subjects, outcomes)
    return outcomes if len(outcomes) == len(subjects) else None


def for_build(plan: Record, jobs: int, report: Path) -> None:
    with ThreadPoolExecutor(min(jobs, MAX_JOBS)) as pool:
        results = list(pool.map(lambda each: rehearse(each, plan, float("inf")), plan["packages"]))
    outcomes = [outcome for result in results for outcome in result or []]
    for outcome in outcomes:
        if outcome["status"] not in ("pass", "driver"):
            outcome.pop("loaded", None)
    summary = {
        key: sorted({item for outcome in outcomes for item in outcome.pop(key, [])})
        for key in ("loaded", "imported")
    }
    text = json.dumps({**summary, "outcomes": outcomes}, ensure_ascii=False)
    report.write_text(text.replace("\\u0000", ""), "utf-8", "replace")


def trouble_reply(outcome: Record) -> None:
    detail = f"{outcome['name']}: {outcome['errors'][0]}"
    if outcome["status"] == "driver":
        fix = "Repeat the self-test on a node with a GPU."
        reply_finding(outcome["package"], "warn", f"needs the NVIDIA driver ({detail})", fix)
    else:
        fix = (
            "The build met no such error, so look at what this node adds: its driver, and mounts or"
            " variables of the host's (Apptainer: --cleanenv --no-home)."
        )
        reply_finding(outcome["package"], "fail", detail, fix)


def for_node(plan: Record, seconds: float) -> None:
    packages = plan["packages"]
    deadline = time.monotonic() + (seconds or float("inf"))
    sound = late = 0
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MAX_JOBS)) as pool:
        results = pool.map(lambda each: rehearse(each, plan, deadline), packages)
        for package in packages:
            reply("doing", f"loading {package['name']}")
            outcomes = next(results)
            troubles = [each for each in outcomes or [] if each["status"] in ("driver", "fail")]
            for trouble in troubles:
                trouble_reply(trouble)
            late += outcomes is None
            sound += outcomes is not None and not troubles
    detail = f"{sound} of {len(packages)} load"
    if late:
        detail += (
            f"; {late} had not finished in {seconds:g} s (--only image.packages waits for all)"
        )
    reply_finding("", "pass" if sound else "skip", detail)
    reply("done")


def main() -> None:
    mode, plan_path, *arguments = sys.argv[1:]
    plan = json.loads(Path(plan_path).read_text("utf-8"))
    if mode == "build":
        for_build(plan, int(arguments[0]), Path(arguments[1]))
    else:
        for_node(plan, float(arguments[0]))


if __name__ == "__main__":
    main()
