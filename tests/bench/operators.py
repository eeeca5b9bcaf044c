"""Times each operator beside PyTorch, through Python and with the host's time included.

    python3 tests/bench/operators.py [--dtype float32]

Needs a GPU with 16 GB free. Prints a Markdown table, and exits 1 if a target is missed.
"""

import argparse
import functools
import importlib
import itertools
import statistics
import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
cases = importlib.import_module("support.operator_cases")
library = importlib.import_module("support.operator_library")

ELEMENTS = 2**29
BANDWIDTH_TARGET = 0.9
SAMPLES, SAMPLE_SECONDS = 5, 0.02
ADAM_BYTES = 7 * 4  # for each element: four float32 values read, three written


def seconds(function):
    """The median time of a call, when calls follow each other without waiting."""

    def sample(calls):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            function()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    sample(2)
    calls = max(5, round(SAMPLE_SECONDS / sample(2)))
    return statistics.median(sample(calls) for _ in range(SAMPLES))


class Report:
    def __init__(self):
        source, copy = cases.noise(2, ELEMENTS // 2)
        self.copy_rate = 2 * source.nbytes / seconds(lambda: copy.copy_(source))
        self.missed = []
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
        print(f"A device copy moves {self.copy_rate / 1e9:,.0f} GB/s.\n")
        print("| Operator | bundleops, µs | PyTorch, µs | Speed-up | Of a copy's bandwidth |")
        print("|---|--:|--:|--:|--:|")

    def add(self, name, ours, theirs, traffic=0, speedup_target=1):
        our_time, their_time = seconds(ours), seconds(theirs)
        speedup, share = their_time / our_time, traffic / our_time / self.copy_rate
        if speedup <= speedup_target or (traffic and share < BANDWIDTH_TARGET):
            self.missed.append(name)
        times = f"{our_time * 1e6:,.0f} | {their_time * 1e6:,.0f}"
        bandwidth = f"{share:.0%}" if traffic else ""
        print(f"| {name} | {times} | {speedup:.2f} | {bandwidth} |", flush=True)


def adam_step(optimizer_type, count, size, moving=False):
    """With `moving`, no gradient stays at its address from one step to the next."""
    params = [torch.nn.Parameter(cases.noise(size)) for _ in range(count)]
    grads = itertools.cycle([[cases.noise(size) for _ in params] for _ in range(1 + moving)])
    optimizer = optimizer_type(params, fused=True)

    def assign():
        for param, grad in zip(params, next(grads)):
            param.grad = grad

    def assign_and_step():
        assign()
        optimizer.step()

    assign()
    return assign_and_step if moving else optimizer.step


def add_adam(report):
    optimizers = importlib.import_module("bundleops.torch").FusedAdam, torch.optim.AdamW

    def steps(*shape):
        return [adam_step(optimizer, *shape) for optimizer in optimizers]

    report.add("AdamW, 64 of 4 Mi", *steps(64, 2**22), traffic=64 * 2**22 * ADAM_BYTES)
    report.add("AdamW, 2,000 of 16 Ki", *steps(2000, 2**14), speedup_target=5)
    report.add("AdamW, the same, assigning new gradients", *steps(2000, 2**14, True))


def add_top_p(report, ops, dtype, top_p):
    logits = 3 * cases.noise(cases.BATCH, cases.VOCABULARY, dtype=dtype)
    sampled, seeds = cases.integers(0, 1, cases.BATCH, dtype=torch.int64), itertools.count()
    sample = functools.partial(ops.sample_top_p, sampled, logits, top_p=top_p)

    def theirs():
        probabilities, tokens = cases.nucleus(logits, top_p)
        return tokens.gather(1, torch.multinomial(probabilities, 1))

    name = f"sample_top_p, 64 x 128 Ki, p = {top_p}"
    report.add(name, lambda: sample(seed=next(seeds)), theirs, speedup_target=3)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dtype", choices=["float32", "float16", "bfloat16"], default="bfloat16")
    dtype = getattr(torch, parser.parse_args().dtype)
    ops = library.import_bundleops()

    report = Report()
    add_adam(report)
    for name, build in {**cases.STREAMING, **cases.SMALL}.items():
        case = build(ops, ELEMENTS * 2 // dtype.itemsize, dtype)
        case.ours()
        case.verify()
        # Where PyTorch also reaches a copy's speed the two tie, so bandwidth alone is judged.
        report.add(name, case.ours, case.theirs, case.traffic, 0 if case.traffic else 1)
    for top_p in (0.9, 0.1):
        add_top_p(report, ops, dtype, top_p)
    if report.missed:
        sys.exit(f"\nBelow target: {'; '.join(report.missed)}")


if __name__ == "__main__":
    main()
