// Lays out the lanes, and draws all that surrounds the boxes.
const canvas = $("chart");
const pen = canvas.getContext("2d");
const plot = { left: 0, right: 0 };
const colours = {};
const INKS = "card ink faint rule well accent curve limit label arrow".split(" ");
const PHASE_COLOURS = ["rule", "plain", "gradient", "lasting", "recomputed", "copy", "lasting"];
const [HEADING, AXIS, STRIP, MOST_ARROWS] = [46, 24, 18, 120];
let isDrawPending = false;

function xOf(scene, time) {
  const { low, high } = view.time;
  return plot.left + ((time * scene.stretch - low) / (high - low)) * (plot.right - plot.left);
}

function yOf({ range, top, bottom }, address) {
  return bottom - ((address - range.low) / (range.high - range.low)) * (bottom - top);
}

function write(text, x, y, colour, align = "left", font = "11px") {
  Object.assign(pen, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
  if (font !== "11px") pen.font = `${font} system-ui, sans-serif`;
  pen.fillText(text, x, y);
  const { width } = pen.measureText(text);
  if (font !== "11px") pen.font = "11px system-ui, sans-serif";
  return width;
}

function tag(text, x, y, colour) {
  const width = pen.measureText(text).width + 10;
  const left = Math.max(plot.left, Math.min(x, plot.right - width));
  pen.fillStyle = colours.card;
  pen.fillRect(left, y - 8, width, 16);
  write(text, left + 5, y, colour);
}

function line(points, colour, width = 1, dashes = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "bevel" });
  pen.setLineDash(dashes);
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
  pen.setLineDash([]);
}

// Lanes are as tall as their bytes, but none is too low to read. Returns the whole height.
function layOut() {
  const lanes = shownLanes();
  const total = lanes.reduce((sum, lane) => sum + lane.range.most, 0);
  const room = Math.max(300, Math.min(innerHeight - 440, 620));
  let y = 0;
  for (const scene of view.scenes) {
    for (const lane of scene.lanes) {
      lane.top = y + HEADING;
      y = lane.bottom = lane.top + Math.max(Math.round((room * lane.range.most) / total), 110);
    }
    y += AXIS + (scene.hasPhases ? STRIP : 0);
  }
  return y;
}

function addressTicks(lane) {
  const { low, high } = lane.range;
  const least = ((high - low) * 36) / (lane.bottom - lane.top);
  const stride = 2 ** Math.max(Math.ceil(Math.log2(least)), 0);
  const ticks = [];
  for (let at = Math.ceil(low / stride) * stride; at <= high; at += stride)
    ticks.push([at, high / stride > 64 ? grouped(BigInt(at)) : roughly(at, 2)]);
  return ticks;
}

function drawTimeAxis(scene, y) {
  const [low, high] = [view.time.low / scene.stretch, view.time.high / scene.stretch];
  const widest = Math.max(...[0n, scene.span].map((at) => grouped(scene.origin + at).length));
  const least = Math.max(((high - low) * (widest * 7 + 36)) / (plot.right - plot.left), 1);
  const power = 10n ** BigInt(Math.floor(Math.log10(least)));
  const stride = [1n, 2n, 5n, 10n].map((m) => m * power).find((each) => each >= least) ?? power;
  const first = scene.origin + BigInt(Math.floor(low));
  for (let at = first - (first % stride); at - scene.origin < high; at += stride) {
    const x = xOf(scene, Number(at - scene.origin) + 0.5);
    const fits = x + widest * 3.5 < canvas.clientWidth;
    if (x >= plot.left && fits) write(grouped(at), x, y, colours.faint, "center");
  }
  write(UNIT, 0, y, colours.faint);
}

function drawPhases(scene, y) {
  write("phase", 0, y + 7.5, colours.faint);
  const end = Math.min(Math.ceil(view.time.high / scene.stretch), scene.steps.length);
  for (let first = Math.floor(view.time.low / scene.stretch), next; first < end; first = next) {
    const [phase] = scene.steps[first];
    for (next = first + 1; next < end && scene.steps[next][0] === phase; ) next++;
    const x = Math.max(xOf(scene, first), plot.left);
    const width = Math.min(xOf(scene, next), plot.right) - x;
    pen.fillStyle = colours[PHASE_COLOURS[phase]];
    pen.fillRect(x, y, width - (width > 4 ? 1 : 0), STRIP - 4);
    if (width > 20 && pen.measureText(PHASES[phase]).width + 2 < width)
      write(PHASES[phase], x + width / 2, y + 7.5, colours.label, "center");
  }
}

// Within one pixel, the highest level is drawn.
function drawCurve(lane) {
  const [times, levels] = [lane.times.near, lane.levels.near];
  const column = (i) => Math.round(xOf(lane.scene, times[i]));
  const height = (bytes) => Math.max(Math.min(yOf(lane, bytes), lane.bottom + 4), lane.top - 4);
  let i = countUpTo(times, view.time.low / lane.scene.stretch);
  let y = height(levels[i - 1] ?? 0);
  const points = [[plot.left, y]];
  while (i < times.length && column(i) < plot.right) {
    const x = column(i);
    let most = 0;
    for (; i < times.length && column(i) === x; i++) most = Math.max(most, levels[i]);
    points.push([x, y], [x, height(most)]);
    y = height(column(i) === x + 1 ? most : levels[i - 1]);
    points.push([x, y]);
  }
  line([...points, [plot.right, y]], colours.curve, points.length > 900 ? 1 : 1.75);
}

function drawHeading(lane) {
  const { scene } = lane;
  const y = lane.top - 26;
  const name = scene.label + (scene.lanes.length > 1 ? ` · ${truncated(lane.name, 140)}` : "");
  const x = plot.left + write(name, plot.left, y, colours.ink, "left", "600 13px") + 10;
  const limit = lane.capacity === null ? "" : ` of ${grouped(lane.capacity)}`;
  write(amount(lane.size) + limit, x, y, colours.faint, "left", "12px");
}

function drawLane(lane, tally) {
  const { scene, top, bottom } = lane;
  const across = (y) => [[plot.left, y], [plot.right, y]];
  drawHeading(lane);
  for (const [at, text] of addressTicks(lane))
    write(text, plot.left - 8, yOf(lane, at), colours.faint, "right");
  pen.save();
  pen.beginPath();
  pen.rect(plot.left, top, plot.right - plot.left, bottom - top);
  pen.clip();
  const roof = Math.max(yOf(lane, Number(lane.size)), top);
  pen.fillStyle = colours.well;
  pen.fillRect(plot.left, roof, plot.right - plot.left, bottom - roof);
  const large = drawBoxes(lane, tally);
  drawCurve(lane);
  drawNames(lane, large);
  const limit = lane.capacity === null ? -1 : yOf(lane, Number(lane.capacity));
  if (limit >= top && limit <= bottom) {
    line(across(limit), colours.limit, 1.5, [6, 4]);
    const text = `${lane.capacityName} ${grouped(lane.capacity)}`;
    tag(text, plot.right, Math.max(limit, top + 8), colours.limit);
  }
  if (view.chosen && laneOf(view.chosen.scene, view.chosen.i) === lane)
    outline(scene, view.chosen.i, colours.ink);
  pen.restore();
}

function drawCopies(scene, tally) {
  const middle = (i) => boundsOf(scene, i).y + boundsOf(scene, i).height / 2;
  const copies = [...scene.copies.values()].filter(
    ({ from, to }) => isInView(scene, from) && isInView(scene, to),
  );
  if (copies.length > MOST_ARROWS) tally.arrows += copies.length;
  for (const { from, to, start } of copies.length > MOST_ARROWS ? [] : copies) {
    const [x, y] = [xOf(scene, start + 0.5), middle(to)];
    if (x < plot.left || x > plot.right) continue;
    const back = y + (middle(from) < y ? -5 : 5);
    line([[x, middle(from)], [x, y]], colours.arrow + "90");
    line([[x - 3, back], [x, y], [x + 3, back]], colours.arrow, 1.5);
  }
}

function drawTimeMarker(scene, time, colour, text) {
  const x = xOf(scene, Number(time) + 0.5);
  if (x < plot.left || x > plot.right) return;
  for (const { top, bottom } of scene.lanes) line([[x, top], [x, bottom]], colour, 1, [2, 3]);
  const lane = scene.lanes[Math.max(scene.peakLane, 0)];
  if (text) tag(text, x - pen.measureText(text).width / 2 - 5, lane.top - 8, colour);
}

function drawScene(scene, tally) {
  const { bottom } = scene.lanes.at(-1);
  for (const lane of scene.lanes) drawLane(lane, tally);
  drawCopies(scene, tally);
  if (scene.hasPhases) drawPhases(scene, bottom + 4);
  drawTimeAxis(scene, bottom + 14 + (scene.hasPhases ? STRIP : 0));
  if (scene.peakBytes)
    drawTimeMarker(scene, scene.peakTime, colours.curve, `peak ${grouped(scene.peakBytes)}`);
  if (view.cursor.scene === scene && view.cursor.time !== scene.peakTime)
    drawTimeMarker(scene, view.cursor.time, colours.ink);
}

function draw() {
  const style = getComputedStyle(canvas);
  for (const name of [...LOOKS, ...INKS]) colours[name] = style.getPropertyValue(`--${name}`).trim();
  const height = layOut();
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  const widths = shownLanes().flatMap(addressTicks).map(([, text]) => pen.measureText(text).width);
  plot.left = Math.ceil(Math.max(54, ...widths)) + 10;
  plot.right = Math.max(canvas.clientWidth - 2, plot.left + 1);
  const tally = { inside: 0, outside: 0, small: 0, arrows: 0 };
  for (const scene of view.scenes) drawScene(scene, tally);
  showViewStatus(tally);
}

function redraw() {
  if (isDrawPending) return;
  isDrawPending = true;
  requestAnimationFrame(() => {
    isDrawPending = false;
    draw();
  });
}
