"""Runs a sharding on NumPy devices. Each has one arena, and sees the others only in collectives."""

import numpy as np

from blocks import compute

TURNS = 2  # Of every loop.


def ways_of(layout):
    """For each mesh axis "B", "P", or the dimension that is split."""
    return [way if way in "BP" else int(way[2:-1]) for way in layout.split(",")]


def shard_of(array, layout, mesh, place):
    for way, size, index in zip(ways_of(layout), mesh, place, strict=True):
        assert way != "P"
        if way != "B":
            array = np.split(array, size, way)[index]
    return array


def convert(conversion, parts, index):
    """What the device at `index` receives, from the `parts` of all along its mesh axis."""
    before, after = (ways_of(conversion[end])[conversion["mesh_axis"]] for end in ("from", "to"))

    def piece(array):
        return np.split(array, len(parts), after)[index]

    return {
        "all-gather": lambda: np.concatenate(parts, before),
        "reduce-scatter": lambda: piece(sum(parts)),
        "all-reduce": lambda: sum(parts),
        "all-to-all": lambda: np.concatenate([piece(part) for part in parts], before),
        "local-slice": lambda: piece(parts[index]).copy(),
        "keep-on-first": lambda: parts[index] * (index == 0),
    }[conversion["kind"]]()


def run_whole(graph, given):
    values = dict(given)
    for op in graph["ops"]:
        values[op["outputs"][0]] = compute(op, [values[name] for name in op["inputs"]])
    return values


def run_sharded(sharding, given):
    """Gives each device's outputs."""
    graph, plan, mesh, layouts = (sharding[key] for key in ("graph", "plan", "mesh", "layouts"))
    places = list(np.ndindex(*mesh))
    arenas = {place: np.full(plan["memories"][0]["size"], 255, np.uint8) for place in places}
    shapes = {tensor["name"]: tensor["shape"] for tensor in graph["tensors"]}
    buffers = {buffer["name"]: buffer for buffer in plan["buffers"]}
    conversions = {conversion["op"]: conversion for conversion in sharding["conversions"]}
    ops = graph["ops"] + [op for region in graph.get("regions", []) for op in region["ops"]]

    def at(place, name):
        start, size = buffers[name]["offset"], buffers[name]["size"]
        return arenas[place][start : start + size].view(np.float64).reshape(shapes[name])

    def result_at(place, number):
        op = ops[number]
        if number in conversions:
            axis = conversions[number]["mesh_axis"]
            peers = [(*place[:axis], i, *place[axis + 1 :]) for i in range(mesh[axis])]
            parts = [at(peer, op["inputs"][0]) for peer in peers]
            return convert(conversions[number], parts, place[axis])
        ways = ways_of(layouts[op["outputs"][0]])
        is_first = not any(index for way, index in zip(ways, place, strict=True) if way == "P")
        return compute(op, [at(place, name) for name in op["inputs"]], adds_bias=is_first)

    def bind(sources, targets):
        for place in places:
            for source, target in zip(sources, targets, strict=True):
                at(place, target)[...] = at(place, source).copy()

    def call(op, steps):
        region, arguments = graph["regions"][op["call"]["regions"][-1]], op["inputs"]
        for _ in range(TURNS if op["call"]["kind"] == "loop" else 1):
            bind(arguments, region["inputs"])
            run(steps)
            bind(region["outputs"], op["outputs"])
            arguments = op["outputs"]

    def run(steps):
        for step in steps:
            op = ops[step["op"]]
            if "call" in op:
                call(op, step["regions"][-1])
                continue
            results = {place: result_at(place, step["op"]) for place in places}
            for place, result in results.items():
                output = at(place, op["outputs"][0])
                assert output.shape == result.shape
                output[...] = result

    for place in places:
        for name, array in given.items():
            at(place, name)[...] = shard_of(array, layouts[name], mesh, place)
    run(plan["steps"])
    return {place: {name: at(place, name) for name in graph["outputs"]} for place in places}
