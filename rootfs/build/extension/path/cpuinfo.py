"""Stands in for py-cpuinfo during a build, and describes the cluster's CPU, not this machine's.

DeepSpeed chooses its vector instructions by it.
"""

from __future__ import annotations

import os

FLAGS_ADDED_BY_LEVEL = {
    "x86-64": "cmov cx8 fpu fxsr mmx sse sse2",
    "x86-64-v2": "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3",
    "x86-64-v3": "abm avx avx2 bmi1 bmi2 f16c fma movbe xsave",
    "x86-64-v4": "avx512f avx512bw avx512cd avx512dq avx512vl",
}


def get_cpu_info() -> dict[str, object]:
    target = os.environ["BUNDLE_NATIVE_CPU"]
    flags: list[str] = []
    for level, added in FLAGS_ADDED_BY_LEVEL.items():
        flags += added.split()
        if level == target:
            break
    return {"arch": "X86_64", "arch_string_raw": "x86_64", "brand_raw": target, "flags": flags}
