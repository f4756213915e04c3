"""Runs a model on stock TFLite Micro."""

import multiprocessing
import os
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np
from tflite_micro.python.tflite_micro import runtime

from tflite_builder import schema

ARENA_BYTES = 64 << 20
INVOCATIONS = 4
PATIENCE_SECONDS = 60
# It forks each run. The tests' own process is so large that its forks take four times as long.
LAUNCHER = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


class CannotRun(Exception):
    pass


@dataclass
class Run:
    outputs: list[list[bytes]]  # For each invocation.
    head: int  # The part of the arena that holds tensors and scratch.
    tail: int  # The part that holds the interpreter's own data.

    @property
    def arena(self):
        return self.head + self.tail


def random_input(random, details):
    shape, dtype = tuple(details["shape"]), np.dtype(details["dtype"])
    if dtype.kind == "f":
        return random.uniform(-1, 1, shape).astype(dtype)
    if dtype.kind == "b" or (dtype.itemsize > 2 and np.prod(shape) == 1):  # Flags and trip counts.
        return random.integers(0, 2, shape).astype(dtype)
    # A range of its own for each invocation, since pooling averages plain noise away.
    low, high = sorted(random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, 2))
    return random.integers(low, high, shape, endpoint=True).astype(dtype)


def invoke_repeatedly(model, arena_bytes, invocations):
    main = schema.Model.GetRootAs(model).Subgraphs(0)
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=arena_bytes)
    random = np.random.default_rng(0)
    outputs = []
    for _ in range(invocations):
        for i in range(main.InputsLength()):
            interpreter.set_input(random_input(random, interpreter.get_input_details(i)), i)
        interpreter.invoke()
        outputs.append([interpreter.get_output(i).tobytes() for i in range(main.OutputsLength())])
    interpreter.print_allocations()
    return outputs


def serve(application, job, log, connection):
    os.dup2(log.fileno(), 2)
    try:
        connection.send(application(*job))
    except (RuntimeError, ValueError) as error:
        os.write(2, str(error).encode())


def run(
    model: bytes, arena_bytes=ARENA_BYTES, invocations=INVOCATIONS, application=invoke_repeatedly
) -> Run:
    """In a process of its own, because a bad plan can crash the runtime or make it loop."""
    return LAUNCHER.submit(run_in_child, application, (model, arena_bytes, invocations)).result()


def run_in_child(application, job) -> Run:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryFile() as log, receiver:
        child = context.Process(target=serve, args=(application, job, log, sender))
        child.start()
        sender.close()
        try:
            outputs = receiver.recv() if receiver.poll(PATIENCE_SECONDS) else None
        except EOFError:
            outputs = None
        child.kill()
        child.join()
        log.seek(0)
        printed = log.read().decode(errors="replace")
    if outputs is None:
        raise CannotRun(printed or "it crashed or hung")
    sizes = dict(re.findall(r"Arena allocation (head|tail) (\d+) bytes", printed))
    return Run(outputs, int(sizes["head"]), int(sizes["tail"]))
