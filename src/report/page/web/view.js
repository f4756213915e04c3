// What is in view, and how it moves. Times are those of `after`, from its origin.
const SPAN = Number(after.span);
const view = {
  scenes: [after],
  time: { low: 0, high: SPAN, most: SPAN },
  cursor: { scene: after, time: after.peakTime },
  chosen: null,
  matches: null, // For each scene, a flag for each box.
};

const shownLanes = () => view.scenes.flatMap((scene) => scene.lanes);
const lengthOf = (range) => range.high - range.low;
const meets = (range, start, length) => start < range.high && start + length > range.low;

function setRange(range, low, high) {
  // Doubles cannot tell neighbours apart far from zero.
  const length = Math.min(Math.max(high - low, 1, range.most * 2 ** -40), range.most);
  range.low = Math.max(0, Math.min((low + high - length) / 2, range.most - length));
  range.high = range.low + length;
  redraw();
}

function zoom(range, factor, share = 0.5) {
  const length = lengthOf(range);
  if (factor < 1 && length <= 1) return;
  const pivot = range.low + share * length;
  setRange(range, pivot - share * length * factor, pivot + (1 - share) * length * factor);
}

function pan(range, share) {
  const distance = share * lengthOf(range);
  setRange(range, range.low + distance, range.high + distance);
}

// Includes the capacity, unless it is so high that the layout would be too small to see.
function roomFor(lane) {
  const fits = lane.capacity > lane.size && lane.capacity <= 2n * lane.size;
  return Math.max(Number(fits ? lane.capacity : lane.size), 1) * 1.04;
}

function resetView() {
  for (const lane of shownLanes())
    lane.range = { low: 0, high: roomFor(lane), most: roomFor(lane) };
  setRange(view.time, 0, SPAN);
}

function setMode(mode) {
  const { low, high } = view.time;
  view.scenes = { after: [after], before: [before], both: [after, before] }[mode];
  resetView();
  setRange(view.time, low, high);
  for (const button of $("modes").children)
    button.setAttribute("aria-pressed", button.dataset.mode === mode);
  choose(null);
  setCursor(view.scenes[0], view.scenes[0].peakTime);
}

// Zooms to the boxes, and leaves enough around them to show where they are.
function frame(scene, boxes) {
  const around = (range, some, starts, lengths, scale, margin) => {
    let low = Infinity;
    let high = 0;
    for (const i of some) {
      low = Math.min(low, starts[i] * scale);
      high = Math.max(high, (starts[i] + lengths[i]) * scale);
    }
    const room = Math.max((high - low) * (boxes.length > 1 ? 0.1 : margin), 2);
    if (some.length) setRange(range, low - room, high + room);
  };
  around(view.time, boxes, scene.lower.near, scene.life.near, scene.stretch, 1);
  for (const lane of scene.lanes) {
    const own = boxes.filter((i) => laneOf(scene, i) === lane);
    around(lane.range, own, scene.address, scene.size.near, 1, 8);
  }
}

function isInView(scene, i, { range } = laneOf(scene, i)) {
  return (
    meets(view.time, scene.lower.near[i] * scene.stretch, scene.life.near[i] * scene.stretch) &&
    meets(range, scene.address[i], scene.size.near[i])
  );
}

function choose(box) {
  view.chosen = box;
  $("chosen").replaceChildren(...(box ? describe(box) : []));
  redraw();
}

function setCursor(scene, time) {
  view.cursor = { scene, time: time < 0n ? 0n : time < scene.span ? time : scene.span - 1n };
  listLive();
  redraw();
}
