// Reads what data.c wrote. Exact numbers are BigInts; drawing uses doubles beside them.
const LOOKS = ["plain", "lasting", "gradient", "recomputed", "copy", "scratch"];
const PHASES = ["", "forward", "backward", "update", "rerun", "copy", "wait"];
const data = JSON.parse(document.getElementById("data").textContent);
const UNIT = data.ops ? "step" : "time";
const THING = data.ops ? "tensor" : "buffer";

function readHugeColumn(text) {
  let value = 0n;
  const add = (entry) => (value = BigInt.asUintN(64, value + BigInt(entry)));
  const exact = BigUint64Array.from(text.split(",").slice(0, -1), add);
  return { exact, near: Float64Array.from(exact, Number) };
}

// Doubles are many times faster, and exact while the numbers stay below 2^53.
function readColumn(text) {
  const [COMMA, MINUS, ZERO] = [44, 45, 48];
  const room = new Float64Array(text.length);
  let [count, value, entry, sign] = [0, 0, 0, 1];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === MINUS) sign = -1;
    else if (code !== COMMA) entry = 10 * entry + (code - ZERO);
    else {
      room[count++] = value += sign * entry;
      if (value < 0 || Math.max(value, entry) > Number.MAX_SAFE_INTEGER)
        return readHugeColumn(text);
      entry = 0;
      sign = 1;
    }
  }
  const near = room.slice(0, count);
  let exact;
  return {
    near,
    get exact() {
      if (exact) return exact;
      exact = new BigUint64Array(count);
      for (let i = 0; i < count; i++) exact[i] = BigInt(near[i]);
      return exact;
    },
  };
}

function readLane(given, scene) {
  const capacity = given.capacity ?? given.remainder;
  return {
    scene,
    name: given.name,
    size: BigInt(given.size),
    capacity: capacity === undefined ? null : BigInt(capacity),
    capacityName: given.remainder ? "capacity left" : "capacity",
    times: readColumn(given.times),
    levels: readColumn(given.levels),
    boxes: [],
  };
}

// A copy is in flight from its own step to its wait.
function listCopies(steps) {
  const copies = new Map();
  steps.forEach(([phase, from, to], now) => {
    if (PHASES[phase] === "copy") copies.set(to, { from, to, start: now, end: now });
    if (PHASES[phase] === "wait" && copies.has(to)) copies.get(to).end = now;
  });
  return copies;
}

function readScene(given, earlier) {
  const scene = { ...earlier, ...given };
  for (const key of ["buffer", "memory", "lower", "life", "offset", "size", "look", "tensor"])
    if (key in given) scene[key] = readColumn(given[key]);
  for (const key of ["origin", "bytes", "span", "peakTime", "peakBytes"])
    scene[key] = BigInt(given[key]);
  scene.count = scene.size.near.length;
  scene.lanes = given.lanes.map((lane) => readLane(lane, scene));
  scene.address = scene.offset.near.map((at, i) => at + scene.memories[scene.memory.near[i]].base);
  for (let i = 0; i < scene.count; i++)
    if (scene.size.near[i] && scene.life.near[i]) laneOf(scene, i).boxes.push(i);
  scene.copies = listCopies(scene.steps);
  scene.hasPhases = scene.steps.some(([phase]) => phase);
  // The untiled model has fewer steps, which are spread over the same width.
  scene.stretch = earlier ? Number(earlier.span) / Number(scene.span) : 1;
  return scene;
}

const laneOf = (scene, i) => scene.lanes[scene.memories[scene.memory.near[i]].lane];
const nameOf = (scene, i) => scene.names[scene.buffer.near[i]];
const indexOf = (scene, i) => (data.ops ? scene.tensor.near[i] - 1 : scene.buffer.near[i]);
const tensorOf = (scene, i) =>
  data.ops && !scene.foreign ? data.tensors[indexOf(scene, i)] : [-1];

function typeOfOp(op) {
  const type = data.ops[op][1];
  return typeof type === "number" ? data.ops[type][1] : type;
}

// How many of the rising `values` are at most `limit`.
function countUpTo(values, limit) {
  let low = 0;
  for (let high = values.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (values[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

const levelAt = (lane, time) => lane.levels.exact[countUpTo(lane.times.exact, time) - 1] ?? 0n;

const after = readScene(data.after);
const before = data.before && readScene(data.before, after);
