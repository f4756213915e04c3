// Draws one lane's boxes. Those too small for a rectangle go straight into pixels, which is what
// keeps 100,000 of them smooth.
const SMALLEST = 1.5;
const MOST_NAMES = 1000;
const pixelLayer = document.createElement("canvas");

function boundsOf(scene, i, lane = laneOf(scene, i)) {
  const lower = scene.lower.near[i];
  const left = Math.max(xOf(scene, lower), plot.left - 2);
  const right = Math.min(xOf(scene, lower + scene.life.near[i]), plot.right + 2);
  const top = Math.max(yOf(lane, scene.address[i] + scene.size.near[i]), lane.top - 2);
  const bottom = Math.min(yOf(lane, scene.address[i]), lane.bottom + 2);
  return { x: left, y: top, width: right - left, height: bottom - top };
}

function pixelOf(hex, alpha) {
  const channel = (at) => parseInt(hex.slice(at, at + 2), 16);
  return new Uint32Array(Uint8Array.of(channel(1), channel(3), channel(5), alpha).buffer)[0];
}

function drawPixels(lane, small, matches) {
  const width = (pixelLayer.width = plot.right - plot.left);
  const height = (pixelLayer.height = lane.bottom - lane.top);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const inks = LOOKS.map((look) => pixelOf(colours[look], matches ? 60 : 215));
  const marked = pixelOf(colours.accent, 255);
  const paint = (i, ink, least) => {
    const box = boundsOf(lane.scene, i, lane);
    const x = Math.min(Math.max(Math.floor(box.x - plot.left), 0), width - 1);
    const y = Math.min(Math.max(Math.floor(box.y - lane.top), 0), height - 1);
    const right = Math.min(x + Math.max(Math.round(box.width), least), width);
    const bottom = Math.min(y + Math.max(Math.round(box.height), least), height);
    for (let row = y; row < bottom; row++)
      for (let column = x; column < right; column++) pixels[row * width + column] = ink;
  };
  for (const i of small) paint(i, inks[lane.scene.look.near[i]], 1);
  for (const i of matches ? small : []) if (matches[i]) paint(i, marked, 3);
  pixelLayer.getContext("2d").putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(pixelLayer, plot.left, lane.top);
}

// Keeps the end of a name, which is its most specific part.
function truncated(name, width) {
  const letters = [...printable(name.slice(-200))];
  const least = Math.max(Math.min(letters.length, 7), 1);
  for (let kept = letters.length; kept >= least; kept = Math.floor(kept * 0.9)) {
    const text = (kept < letters.length ? "…" : "") + letters.slice(-kept).join("");
    if (pen.measureText(text).width <= width) return text;
  }
  return "";
}

function drawBox(scene, i, { x, y, width, height }, strength) {
  const gapX = width > 4 ? 1 : 0;
  const gapY = height > 4 ? 1 : 0;
  const copy = scene.copies.get(i);
  pen.globalAlpha = 1;
  pen.fillStyle = colours.well;
  pen.fillRect(x, y, width, height);
  pen.globalAlpha = strength * (1 - 0.3 * ((indexOf(scene, i) * 0.618) % 1));
  pen.fillStyle = colours[LOOKS[scene.look.near[i]]];
  pen.fillRect(x + gapX / 2, y + gapY / 2, width - gapX, height - gapY);
  if (copy) {
    pen.globalAlpha = 0.5;
    pen.fillStyle = colours.well;
    pen.fillRect(x, y, Math.max(Math.min(xOf(scene, copy.end + 1) - x, width), 0), height);
  }
}

// A name ends where a later box, which shares its bytes, covers it.
function drawNames(lane, boxes) {
  const matches = view.matches?.get(lane.scene);
  const labelled = boxes
    .map((i) => ({ i, ...boundsOf(lane.scene, i, lane) }))
    .filter(({ width, height }) => width >= 24 && height >= 14)
    .slice(-MOST_NAMES);
  labelled.forEach(({ i, x, y, width, height }, place) => {
    const middle = y + height / 2;
    for (const over of labelled.slice(place + 1))
      if (over.y < middle + 6 && over.y + over.height > middle - 6 && over.x + over.width > x + 6)
        width = Math.min(width, over.x - x);
    pen.globalAlpha = !matches || matches[i] ? 1 : 0.45;
    write(truncated(nameOf(lane.scene, i), width - 9), x + 5, middle, colours.label);
  });
  pen.globalAlpha = 1;
}

function outline(scene, i, colour) {
  const { x, y, width, height } = boundsOf(scene, i);
  pen.strokeStyle = colour;
  pen.lineWidth = 2;
  pen.strokeRect(x, y, Math.max(width, 1), Math.max(height, 1));
}

// Returns those that got a rectangle.
function drawBoxes(lane, tally) {
  const { scene } = lane;
  const matches = view.matches?.get(scene);
  const small = [];
  const large = [];
  const [life, size] = [scene.life.near, scene.size.near];
  const leastLife = (SMALLEST * lengthOf(view.time)) / (plot.right - plot.left) / scene.stretch;
  const leastSize = (SMALLEST * lengthOf(lane.range)) / (lane.bottom - lane.top);
  for (const i of lane.boxes)
    if (isInView(scene, i, lane))
      (life[i] < leastLife || size[i] < leastSize ? small : large).push(i);
  const found = matches ? large.filter((i) => matches[i]) : large;
  for (const i of matches ? large : [])
    if (!matches[i]) drawBox(scene, i, boundsOf(scene, i, lane), 0.25);
  for (const i of found) drawBox(scene, i, boundsOf(scene, i, lane), 1);
  pen.globalAlpha = 1;
  if (small.length) drawPixels(lane, small, matches);
  for (const i of matches ? found : []) outline(scene, i, colours.accent);
  tally.outside += lane.boxes.length - small.length - large.length;
  tally.inside += small.length + large.length;
  tally.small += small.length;
  return large;
}

// Of overlapping boxes the last wins. A few pixels of slack let the pointer hit thin ones.
function boxAt(lane, x, y) {
  let best = null;
  let nearest = 3;
  for (const i of lane.boxes) {
    const box = boundsOf(lane.scene, i, lane);
    const away = Math.max(box.x - x, x - box.x - box.width, box.y - y, y - box.y - box.height, 0);
    if (away <= nearest) [best, nearest] = [{ scene: lane.scene, i }, away];
  }
  return best;
}
