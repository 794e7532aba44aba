"""Times what the package adds to a call, and a large fit from host columns."""

import argparse
import cProfile
import importlib
import math
import pstats
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import gamhal
from gamhal import _core
from gamhal._operands import ABSENT, room
from gamhal._places import F64, Shape
from gamhal.gam import GAM, s

CALLS, ROUNDS = 50, 41


def microseconds(device: gamhal.Device, *calls: Callable[[], object]) -> list[float]:
    """The median host time of each call. They take turns, and the queue is emptied between rounds."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, seen in zip(calls, times, strict=True):
            device.synchronize()
            started = time.perf_counter()
            for _ in range(CALLS):
                call()
            seen.append((time.perf_counter() - started) / CALLS * 1e6)
    return [statistics.median(seen) for seen in times]


def converter(library: str, device: gamhal.Device) -> Callable[[Any], Any]:
    if library == "resident":
        return lambda array: gamhal.upload(array, device=device)
    module = importlib.import_module(library)
    if library == "torch":
        return lambda array: module.tensor(array, device="cuda")
    if library == "jax":
        module.config.update("jax_enable_x64", True)
    convert: Callable[[Any], Any] = module.numpy.array if library == "jax" else module.array
    return convert


def makers(library: str, a: Any, device: gamhal.Device) -> tuple[Callable[[Shape], object], Callable[[], object]]:
    """How a user of the library would make an empty array, and a copy of `a`."""
    if library == "resident":
        return (
            lambda shape: _core.buffer_create(device._handle, F64, math.prod(shape)),
            lambda: gamhal.upload(gamhal.download(a), device=device),
        )
    if library == "torch":
        return a.new_empty, a.clone
    return importlib.import_module("jax.numpy" if library == "jax" else library).empty, a.copy


def overhead(library: str, name: str) -> None:
    """A call, less the C functions on ready views, plus the cost of reaching as many that do nothing."""
    device = gamhal.get_device(name)
    put = converter(library, device)
    a, b, x, logdet = put(np.eye(8) + 1), put(np.ones(8)), put(np.ones(8)), put(np.zeros(()))
    va, vb, vx, vl, vq = (_core.borrow("", each, device, 0) for each in (a, b, x, logdet, put(np.eye(8) + 1)))
    plan, family, link = gamhal.CholeskyPlan(8, device=device), gamhal.FamilyPlan("poisson", device=device), room(())
    options, (empty, copy) = _core.BatchOptions(0), makers(library, a, device)

    def in_c() -> None:
        _core.cholesky_plan_factor_and_solve(plan._plan, va, vb, vx, ABSENT)

    def solve_in_c() -> None:
        if not va.resident:
            return _core.cholesky_solve(device._handle, va, vb, vx, vl)
        once = _core.cholesky_plan_create(device._handle, F64, 8, 1, options)
        _core.cholesky_plan_factor_and_solve(once, va, vb, vx, vl)
        once.check()

    def qr_in_c() -> None:
        if not va.resident:
            return _core.batched_qr(device._handle, va, vq, vx, options, ABSENT)
        once = _core.qr_plan_create(device._handle, F64, 8, 8, 1, options)
        _core.qr_plan_factor(once, vq, vx)
        once.check()

    def show(label: str, steps: int, *calls: Callable[[], object]) -> None:
        """`calls` are the package's, its `steps` C functions, and the making of its results."""
        whole, inner, making, reach = microseconds(device, *calls, lambda: _core.family_plan_link(family._plan, link))
        added = whole - inner + steps * reach
        print(f"{library:9}{label:36}{whole:7.1f} us; the package adds {added:5.1f}; results take {making:5.1f}")

    steps = 4 if va.resident else 1
    if vx.writable:
        show("plan.factor_and_solve(a, b, out=x)", 1, lambda: plan.factor_and_solve(a, b, out=x), in_c, lambda: None)
    show("plan.factor_and_solve(a, b)", 1, lambda: plan.factor_and_solve(a, b), in_c, lambda: empty((8,)))
    show(
        "cholesky_solve(a, b)",
        steps,
        lambda: gamhal.cholesky_solve(a, b, device=name),
        solve_in_c,
        lambda: (empty((8,)), empty(())),
    )
    show("batched_qr(a)", steps, lambda: gamhal.batched_qr(a, device=name), qr_in_c, lambda: (empty((8,)), copy()))


def additive(rows: int, device: str, profile: bool) -> None:
    """Poisson counts, with eight smooths of 32 columns."""
    rng = np.random.default_rng(1)
    data = {f"x{j}": rng.random(rows) for j in range(1, 9)}
    y = rng.poisson(np.exp(0.5 + sum(np.sin(j * np.pi * data[f"x{j}"]) / (j + 1) for j in range(1, 9))))
    model = GAM([s(name, k=32) for name in data], family="poisson", device=device)
    marks: list[float] = []
    for label in "first", "second", "third":
        profiler = cProfile.Profile()
        if profile:
            profiler.enable()
        marks.clear()
        started = time.perf_counter()
        result = model.fit(data, y, progress=lambda _: marks.append(time.perf_counter())).result
        seconds = time.perf_counter() - started
        profiler.disable()
        print(f"additive, {rows} rows, {label} fit: {seconds:.3f} s, {result.iterations} iterations, {result}")
        if profile:
            print("iterations at", *(f"{mark - started:.3f}" for mark in marks))
            pstats.Stats(profiler).strip_dirs().sort_stats("tottime").print_stats(10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--overhead", nargs="*", default=[], choices=["numpy", "resident", "torch", "cupy", "jax"])
    parser.add_argument("--additive", type=float, metavar="ROWS")
    parser.add_argument("--profile", action="store_true", help="also show where each fit spends its time")
    arguments = parser.parse_args()
    if not arguments.overhead and not arguments.additive:
        parser.error("give --overhead or --additive")
    for library in arguments.overhead:
        overhead(library, arguments.device)
    if arguments.additive:
        additive(int(arguments.additive), arguments.device, arguments.profile)


if __name__ == "__main__":
    main()
