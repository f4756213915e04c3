// One box for names, operator types and indices.
const search = { hits: [], at: -1 };

// A bare number also finds the tensor with that index, and what that operator makes.
function matcher(query) {
  const [, kind, digits] = query.match(/^(#|tensor |buffer |op |operator )?(\d+)$/) ?? [];
  const number = digits ? Number(digits) : NaN;
  const isOp = kind?.startsWith("op");
  const has = (text) => !kind && text.toLowerCase().includes(query);
  const ops = (data.ops ?? []).map(
    ([name], op) => has(name) || has(typeOfOp(op)) || (op === number && (isOp || !kind)),
  );
  return (scene, i) =>
    has(nameOf(scene, i)) ||
    ops[tensorOf(scene, i)[0]] ||
    (indexOf(scene, i) === number && !isOp) ||
    (kind && nameOf(scene, i).toLowerCase() === query);
}

function runSearch() {
  const query = $("search").value.trim().toLowerCase();
  const [first] = view.scenes;
  const matches = matcher(query);
  const flags = (scene) => Uint8Array.from(scene.size.near, (_, i) => Boolean(matches(scene, i)));
  view.matches = query ? new Map(view.scenes.map((scene) => [scene, flags(scene)])) : null;
  const found = view.matches?.get(first) ?? [];
  search.hits = [...found.keys()].filter((i) => found[i]);
  search.at = -1;
  const count = search.hits.length;
  $("found").textContent = !query ? "" : `${grouped(count)} ${count === 1 ? "match" : "matches"}`;
  resetView();
  choose(count === 1 ? { scene: first, i: search.hits[0] } : null);
  if (count) frame(first, search.hits);
}

function nextHit(direction) {
  const [scene] = view.scenes;
  const count = search.hits.length;
  if (!count) return;
  search.at = (Math.max(search.at, direction < 0 ? 0 : -1) + direction + count) % count;
  $("found").textContent = `${grouped(search.at + 1)} of ${grouped(count)}`;
  choose({ scene, i: search.hits[search.at] });
  frame(scene, [search.hits[search.at]]);
}

$("search").oninput = runSearch;
$("search").onkeydown = (event) => {
  if (event.key === "Enter") nextHit(event.shiftKey ? -1 : 1);
};
