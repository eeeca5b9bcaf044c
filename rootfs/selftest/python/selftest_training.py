"""The training problem that each framework must solve, and its answer in plain Python.

A linear model takes a few steps of data-parallel SGD on a mean squared error. Every rank has its
own samples, and all but rank 0 start from wrong weights, so the result is right only if the
framework has broadcast the weights and averaged the gradients over all ranks.
"""

from __future__ import annotations

import ctypes
import math
import os
import sys
from typing import Callable, NamedTuple

from selftest_channel import CHANNEL_FD, describe, reply, reply_finding

FEATURES = 16
SAMPLES = 8
STEPS = 3
LEARNING_RATE = 0.125
TOLERANCE = 1e-4


class Place(NamedTuple):
    """This process's place in the job."""

    rank: int
    world: int
    device: int
    host: str
    port: int


class Outcome(NamedTuple):
    weights: list[float]
    software: str
    on_gpu: bool = True


def initial_weights(rank: int) -> list[float]:
    return [math.cos(feature) + rank for feature in range(FEATURES)]


def inputs(rank: int) -> list[list[float]]:
    return [
        [math.sin((rank * SAMPLES + sample + 1) * (feature + 1)) for feature in range(FEATURES)]
        for sample in range(SAMPLES)
    ]


def targets(rank: int) -> list[float]:
    return [math.cos(rank * SAMPLES + sample) for sample in range(SAMPLES)]


def expected_weights(world: int) -> list[float]:
    samples = [pair for rank in range(world) for pair in zip(inputs(rank), targets(rank))]
    weights = initial_weights(0)
    for _ in range(STEPS):
        gradient = [0.0] * FEATURES
        for row, target in samples:
            residual = sum(weight * value for weight, value in zip(weights, row)) - target
            for feature, value in enumerate(row):
                gradient[feature] += 2 * residual * value / len(samples)
        weights = [weight - LEARNING_RATE * slope for weight, slope in zip(weights, gradient)]
    return weights


def nccl_in_use() -> set[str]:
    """The NCCL files that are mapped, or just the one that overrides them all, as by LD_PRELOAD."""
    symbol = getattr(ctypes.CDLL(None), "ncclGetVersion", None)
    address = ctypes.cast(symbol, ctypes.c_void_p).value if symbol else None
    files = set()
    with open("/proc/self/maps", errors="replace") as maps:
        for line in maps:
            if "/libnccl.so" in line:
                path = line[line.index("/") :].strip()
                start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
                if address and start <= address < end:
                    return {path}
                files.add(path)
    return files


def judge(outcome: Outcome, world: int) -> None:
    pairs = zip(outcome.weights, expected_weights(world))
    right = sum(abs(got - expected) <= TOLERANCE for got, expected in pairs)
    if right < FEATURES:
        detail = f"{FEATURES - right} of {FEATURES} weights are wrong after {STEPS} steps"
        reply_finding("", "fail", f"{outcome.software}: {detail}")
        return
    detail = f"{outcome.software}: {STEPS} data-parallel steps match the reference"
    if outcome.on_gpu:
        reply_finding("", "pass", detail)
    else:
        fix = "Put the framework's GPU build in the manifest, and rebuild the image."
        reply_finding("", "warn", f"{detail}, but this build runs only on the CPU", fix)
    for path in sorted(nccl_in_use()):
        reply("nccl-file", path)


def run(train: Callable[[Place], Outcome]) -> None:
    """Trains at the place given by the arguments RANK WORLD DEVICE HOST PORT, and reports."""
    rank, world, device, host, port = sys.argv[1:]
    place = Place(int(rank), int(world), int(device), host, int(port))
    try:
        judge(train(place), place.world)
    except Exception as error:
        reply_finding("", "fail", describe(error))
    reply("done")
    # Rank 0 serves the others' rendezvous, so stay until the supervisor ends all ranks together.
    os.read(CHANNEL_FD, 1)
