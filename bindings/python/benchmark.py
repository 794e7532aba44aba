"""Times what the package adds to a call, and a large fit from host columns."""

import argparse
import cProfile
import importlib
import pstats
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import gamhal
from gamhal import _core
from gamhal._operands import ABSENT, borrow, room
from gamhal._places import place_of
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


def overhead(library: str, name: str) -> None:
    """A call, less the C function on ready views, plus the cost of reaching a C function that does nothing."""
    device = gamhal.get_device(name)
    put = converter(library, device)
    a, b, x, logdet = put(np.eye(8) + 1), put(np.ones(8)), put(np.ones(8)), put(np.zeros(()))
    va, vb, vx, vl = (borrow("", array, device, 0) for array in (a, b, x, logdet))
    plan, family, link = gamhal.CholeskyPlan(8, device=device), gamhal.FamilyPlan("poisson", device=device), room(())

    def in_c() -> None:
        _core.cholesky_plan_factor_and_solve(plan._plan, va, vb, vx, ABSENT)

    def one_call_in_c() -> None:
        if not va.resident:
            _core.cholesky_solve(device._handle, va, vb, vx, vl)
            return
        once = _core.cholesky_plan_create(device._handle, va.type, 8, 1, _core.BatchOptions(0))
        _core.cholesky_plan_factor_and_solve(once, va, vb, vx, vl)
        once.check()

    cases: list[tuple[str, Callable[[], object], Callable[[], object]]] = [
        ("cholesky_solve(a, b)", lambda: gamhal.cholesky_solve(a, b, device=name), one_call_in_c),
        ("plan.factor_and_solve(a, b)", lambda: plan.factor_and_solve(a, b), in_c),
    ]
    if vx.writable:
        cases.append(("plan.factor_and_solve(a, b, out=x)", lambda: plan.factor_and_solve(a, b, out=x), in_c))
    place = place_of(a)
    (making,) = microseconds(device, lambda: place.fresh((8,), va.type, device, 0))
    print(f"{library:9}{'making and borrowing one result':36}{making:7.1f} us")
    for label, call, bare in cases:
        whole, inner, reach = microseconds(device, call, bare, lambda: _core.family_plan_link(family._plan, link))
        print(f"{library:9}{label:36}{whole:7.1f} us, of which the package adds {whole - inner + reach:5.1f}")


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
