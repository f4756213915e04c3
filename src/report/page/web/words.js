// Numbers and buffers in words. Names reach the page only as text, through `element`.
const $ = (id) => document.getElementById(id);
const grouped = (number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");
const counted = (count, noun) => `${grouped(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;
const LOOK_NAMES = [THING, "constant or state", "gradient", "recomputed", "copy", "scratch"];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

// Control characters would be invisible, and those for direction would reorder what follows.
function printable(name) {
  const escape = (letter) => "\\u" + letter.charCodeAt(0).toString(16).padStart(4, "0");
  return name.replace(/[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu, escape);
}

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: printable(text), className });
}

function swatch(colour, shape = "") {
  const made = element("i", "", `swatch ${shape}`);
  made.style.background = `var(--${colour})`;
  return made;
}

function roughly(bytes, digits = 1) {
  let power = 0;
  for (; bytes >= 1024 && power < 6; power++) bytes /= 1024;
  return `${Number(bytes.toFixed(digits))} ${BYTE_UNITS[power]}`;
}

function amount(bytes) {
  return counted(bytes, "byte") + (bytes < 1024n ? "" : ` (${roughly(Number(bytes))})`);
}

function typeText(scene, i) {
  const [, type = "", shape] = tensorOf(scene, i);
  return shape ? `${type}[${shape}]` : type;
}

function opText(op) {
  const [name, , source] = data.ops[op];
  return `operator ${op}, ${typeOfOp(op) || name}${source ? `, from ${source}` : ""}`;
}

function stepText(scene, time) {
  const [phase, first, second] = scene.steps[Number(time)] ?? [];
  if (phase === undefined) return "";
  const verb = PHASES[phase] === "copy" ? "starts" : "waits for";
  if (second !== undefined) return `${verb} the copy of ${nameOf(scene, first)}`;
  return opText(first) + (phase ? ` (${PHASES[phase]})` : "");
}

function describe({ scene, i }) {
  const memoryOf = (box) => scene.memories[scene.memory.near[box]].name;
  const first = scene.origin + scene.lower.exact[i];
  const last = first + scene.life.exact[i] - 1n;
  const [producer] = tensorOf(scene, i);
  const copy = scene.copies.get(i);
  const look = scene.look.near[i];
  const isPart = [i - 1, i + 1].some((other) => scene.buffer.near[other] === scene.buffer.near[i]);
  const traits = [typeText(scene, i), look && LOOK_NAMES[look], isPart && "one part"];
  const lines = [
    [`${THING} ${indexOf(scene, i)}`, ...traits.filter(Boolean)].join(", "),
    amount(scene.size.exact[i]),
    `at offset ${grouped(scene.offset.exact[i])} in ${memoryOf(i)}`,
    `live from ${UNIT} ${grouped(first)} through ${grouped(last)}`,
    producer >= 0 && `made by ${opText(producer)}`,
    copy && `copied from ${memoryOf(copy.from)} in steps ${copy.start} to ${copy.end}`,
  ];
  const details = lines.filter(Boolean).map((line) => element("span", line));
  return [element("strong", nameOf(scene, i)), ...details];
}
