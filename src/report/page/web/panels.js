// The parts of the page that are text: the header, the legend, and what is live.
const ROWS = 10;

function fillHeader() {
  const scenes = before ? [after, before] : [after];
  const most = Math.max(...scenes.map((scene) => Number(scene.bytes)), 1);
  const verdict = $("summary").textContent.replace(/\s+/g, " ").match(/^.*?\.(?= |$)/)?.[0] ?? "";
  $("title").textContent = printable(data.title);
  $("verdict").textContent = verdict.replace(/^A run takes/, "A simulated run takes");
  $("verdict").classList.toggle("over", /^(Does not fit|No fit)/.test(verdict));
  for (const scene of scenes) {
    const bar = element("i");
    bar.style.width = `${(100 * Number(scene.bytes)) / most}%`;
    const bytes = element("span", counted(scene.bytes, "byte"), "figure");
    $("bars").append(element("span", scene.label), bar, bytes);
  }
  $("unit").textContent = data.ops ? "Steps" : "Time";
  $("third").textContent = data.ops ? "Type" : "Index";
  $("modes").hidden = !before;
  const digits = Math.max(...[0n, after.span].map((at) => String(after.origin + at).length), 3);
  for (const id of ["from", "to"]) $(id).style.width = `calc(${digits}ch + 26px)`;
}

function fillLegend() {
  const add = (colour, shape, name) => {
    $("legend").appendChild(element("li", name)).prepend(swatch(colour, shape));
  };
  for (const look of [...new Set(after.look.near)].sort()) add(LOOKS[look], "", LOOK_NAMES[look]);
  if (after.copies.size) add("arrow", "line", "copy starts; pale while in flight");
  add("curve", "line", "live bytes");
  if (after.lanes.some((lane) => (lane.capacity ?? Infinity) <= roomFor(lane)))
    add("limit", "line", "capacity");
}

function showViewStatus({ inside, outside, small, arrows }) {
  const [scene] = view.scenes;
  $("shown").textContent = [
    `${counted(inside, "buffer")} in view`,
    outside && `${grouped(outside)} outside it`,
    small && `${grouped(small)} too small to tell apart: zoom in`,
    arrows && `${grouped(arrows)} copies' arrows hidden: zoom in`,
  ]
    .filter(Boolean)
    .join(" · ");
  const time = (at) => (at < scene.span ? BigInt(at) : scene.span);
  const show = (id, at) => {
    if (document.activeElement === $(id) || $(id).ariaInvalid === "true") return;
    $(id).value = scene.origin + at;
  };
  show("from", time(Math.floor(view.time.low / scene.stretch + 1e-9)));
  const end =
    view.time.high >= SPAN ? scene.span : Math.ceil(view.time.high / scene.stretch - 1e-9);
  show("to", time(end) - 1n);
}

function rowFor(scene, i) {
  const row = element("tr");
  const button = element("button", nameOf(scene, i));
  const memory = scene.memories.length > 1 ? `${scene.memories[scene.memory.near[i]].name} + ` : "";
  button.prepend(swatch(LOOKS[scene.look.near[i]]));
  button.onclick = () => {
    choose({ scene, i });
    frame(scene, [i]);
    canvas.scrollIntoView({ block: "nearest" });
  };
  row.appendChild(element("td")).append(button);
  row.append(
    element("td", data.ops ? typeText(scene, i) : String(indexOf(scene, i)), "wide"),
    element("td", memory + grouped(scene.offset.exact[i]), "figure wide"),
    element("td", grouped(scene.size.exact[i]), "figure"),
  );
  return row;
}

function listLive(rows = ROWS) {
  const { scene, time } = view.cursor;
  const [lower, life, size] = [scene.lower.exact, scene.life.exact, scene.size.exact];
  const live = scene.lanes
    .flatMap((lane) => lane.boxes.filter((i) => lower[i] <= time && time - lower[i] < life[i]))
    .sort((a, b) => Number(size[b] - size[a]));
  const sum = (boxes) => boxes.reduce((bytes, i) => bytes + size[i], 0n);
  const held = scene.lanes.reduce((bytes, lane) => bytes + levelAt(lane, time), 0n);
  const isPeak = time === scene.peakTime;
  const moment = `${UNIT} ${grouped(scene.origin + time)}`;
  const where = scene.lanes.length > 1 && scene.lanes[scene.peakLane];
  const peak = `the peak${where ? ` of ${printable(where.name)}` : ""}, ${moment}`;
  const opening = scene === after ? "Live" : "Before: live";
  $("moment").textContent = `${opening} at ${isPeak ? peak : moment}`;
  $("peak").hidden = isPeak;
  const step = stepText(scene, time).replace(/^./, (letter) => letter.toUpperCase());
  const everywhere = scene.lanes.length > 1 ? ", over all memories" : "";
  const shared = sum(live) > held ? ", as some share theirs" : "";
  $("during").textContent = printable(
    `${step && step + ". "}${amount(held)} in ${counted(live.length, "buffer")}${everywhere}${shared}.`,
  );
  $("live").replaceChildren(...live.slice(0, rows).map((i) => rowFor(scene, i)));
  const rest = live.slice(rows);
  $("more").hidden = !rest.length;
  $("more").textContent = `and ${grouped(rest.length)} more (${counted(sum(rest), "byte")})`;
  $("more").onclick = () => {
    listLive(rows + 10 * ROWS);
    $("live").rows[rows].querySelector("button").focus();
  };
}
