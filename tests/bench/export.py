"""`bundle export` beside `apptainer build`, each making a SIF from the same archive."""

from measure import compare, megabytes, remove, row, timed
from stack import Stack


def convert(stack, label, runs):
    our_file, their_file = stack.dir / "ours.sif", stack.dir / "theirs.sif"
    apptainer = ["apptainer", "build", "--disable-cache", "--tmpdir", stack.dir]
    ours, theirs = [], []
    for _ in range(runs):
        ours.append(stack.bundle("export", stack.archive, "-o", our_file))
        theirs.append(timed(*apptainer, their_file, f"oci-archive:{stack.archive}"))
        sizes = megabytes(our_file), megabytes(their_file)
        remove(our_file, their_file)
    compare(label, ours, theirs)
    row("  size", *(f"{size:.1f} MB" for size in sizes), f"{sizes[0] / sizes[1] - 1:+.1%}")


def bench(setting):
    stack = Stack("default", setting)
    row("", "bundle export", "apptainer build")
    for label, trim in (("untrimmed", False), ("trimmed", True)):
        stack.configure(trim=trim)
        stack.build()
        convert(stack, label, setting.runs)
