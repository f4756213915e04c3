// The pointer, the keys and the controls; then the page starts.
const laneAt = ({ offsetX: x, offsetY: y }) =>
  x >= plot.left && shownLanes().find((lane) => lane.top <= y && y <= lane.bottom);
const shareAcross = (event) => (event.offsetX - plot.left) / (plot.right - plot.left);
let drag = null;

function timeAt(scene, event) {
  const { low, high } = view.time;
  return BigInt(Math.floor((low + shareAcross(event) * (high - low)) / scene.stretch));
}

function hover(event) {
  const lane = laneAt(event);
  const tip = $("tip");
  tip.hidden = !lane;
  if (!lane) return;
  const box = boxAt(lane, event.offsetX, event.offsetY);
  const time = timeAt(lane.scene, event);
  const moment = [
    element("strong", `${UNIT} ${grouped(lane.scene.origin + time)}`),
    element("span", stepText(lane.scene, time)),
    element("span", `${amount(levelAt(lane, time))} live`),
  ];
  tip.replaceChildren(...(box ? describe(box) : moment));
  const beside = (at, length, room) =>
    Math.max(at + 14 + length > room ? at - 14 - length : at + 14, 0);
  tip.style.left = `${beside(event.offsetX, tip.offsetWidth, canvas.clientWidth)}px`;
  tip.style.top = `${beside(event.offsetY, tip.offsetHeight, canvas.clientHeight)}px`;
}

canvas.onpointerdown = (event) => {
  const lane = laneAt(event);
  if (!lane || event.button) return;
  drag = { lane, x: event.clientX, y: event.clientY, hasMoved: false };
  canvas.setPointerCapture(event.pointerId);
};

canvas.onpointermove = (event) => {
  if (!drag) return hover(event);
  const [right, down] = [event.clientX - drag.x, event.clientY - drag.y];
  if (!drag.hasMoved && Math.hypot(right, down) < 4) return;
  pan(view.time, -right / (plot.right - plot.left));
  pan(drag.lane.range, down / (drag.lane.bottom - drag.lane.top));
  Object.assign(drag, { x: event.clientX, y: event.clientY, hasMoved: true });
  $("tip").hidden = true;
};

canvas.onpointerup = (event) => {
  if (drag && !drag.hasMoved) {
    choose(boxAt(drag.lane, event.offsetX, event.offsetY));
    setCursor(drag.lane.scene, timeAt(drag.lane.scene, event));
  }
  drag = null;
};

canvas.onpointercancel = () => (drag = null);
canvas.onpointerleave = () => ($("tip").hidden = true);
canvas.ondblclick = () => (view.chosen ? frame(view.chosen.scene, [view.chosen.i]) : resetView());

// A plain wheel scrolls the page, unless the chart has the focus.
function onWheel(event) {
  const lane = laneAt(event);
  const hasModifier = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!lane || !(hasModifier || document.activeElement === canvas)) return;
  event.preventDefault();
  const turn = (event.deltaY || event.deltaX) * (event.deltaMode ? 30 : 1);
  const factor = 2 ** Math.max(-1, Math.min(turn / 240, 1));
  const shareUp = (lane.bottom - event.offsetY) / (lane.bottom - lane.top);
  if (event.shiftKey) zoom(lane.range, factor, shareUp);
  else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(view.time, event.deltaX / 800);
  else zoom(view.time, factor, shareAcross(event));
  $("tip").hidden = true;
}
canvas.addEventListener("wheel", onWheel, { passive: false });

// Goes through the buffers by start time, from the first one in view.
function chooseNext(direction) {
  const scene = view.chosen?.scene ?? view.scenes[0];
  const lower = scene.lower.near;
  scene.byStart ??= scene.lanes.flatMap((lane) => lane.boxes).sort((a, b) => lower[a] - lower[b]);
  const i = view.chosen
    ? scene.byStart[scene.byStart.indexOf(view.chosen.i) + direction]
    : scene.byStart.find((each) => isInView(scene, each));
  if (i === undefined) return;
  choose({ scene, i });
  if (!isInView(scene, i)) frame(scene, [i]);
}

const eachLane = (move, by) => () => shownLanes().forEach((lane) => move(lane.range, by));
const KEYS = {
  ArrowLeft: () => pan(view.time, -0.2),
  ArrowRight: () => pan(view.time, 0.2),
  ArrowUp: eachLane(pan, 0.2),
  ArrowDown: eachLane(pan, -0.2),
  PageUp: eachLane(zoom, 0.5),
  PageDown: eachLane(zoom, 2),
  "+": () => zoom(view.time, 0.5),
  "=": () => zoom(view.time, 0.5),
  "-": () => zoom(view.time, 2),
  0: resetView,
  n: () => chooseNext(1),
  p: () => chooseNext(-1),
  ",": () => setCursor(view.cursor.scene, view.cursor.time - 1n),
  ".": () => setCursor(view.cursor.scene, view.cursor.time + 1n),
  Enter: canvas.ondblclick,
  Escape: () => choose(null),
};

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.tagName === "INPUT") return;
  const action =
    event.key === "/" ? () => $("search").focus() : event.target === canvas && KEYS[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};

function takeRange() {
  const [scene] = view.scenes;
  const [from, to] = ["from", "to"].map((id) => {
    const text = $(id).value.replace(/[,\s]/g, "");
    const isValid = /^-?\d{1,20}$/.test(text);
    $(id).ariaInvalid = String(!isValid);
    return isValid ? Number(BigInt(text) - scene.origin) : NaN;
  });
  if (Number.isNaN(from + to)) return;
  const low = Math.min(from, to) * scene.stretch;
  const high = (Math.max(from, to) + 1) * scene.stretch;
  setRange(view.time, Math.max(low, 0), Math.min(high, SPAN));
}

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  $("theme").setAttribute("aria-pressed", isDark);
  redraw();
}

const darkness = matchMedia("(prefers-color-scheme: dark)");
darkness.onchange = () => setTheme(darkness.matches);
$("theme").onclick = () => setTheme(!document.documentElement.classList.contains("dark"));
$("from").onchange = $("to").onchange = takeRange;
$("in").onclick = KEYS["+"];
$("out").onclick = KEYS["-"];
$("reset").onclick = resetView;
$("peak").onclick = () => {
  setCursor(view.cursor.scene, view.cursor.scene.peakTime);
  canvas.focus({ preventScroll: true });
};
$("modes").onclick = ({ target }) => {
  if (!target.dataset.mode) return;
  setMode(target.dataset.mode);
  if (view.matches) runSearch();
};
addEventListener("resize", redraw);

fillHeader();
fillLegend();
setTheme(darkness.matches);
setMode(before?.own && after.lanes.length === 1 ? "both" : "after");
