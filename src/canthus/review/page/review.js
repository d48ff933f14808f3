// The review's page. The server holds every change; this only shows its state and sends edits.

const UPDATING_POLL_MILLISECONDS = 400, IDLE_POLL_MILLISECONDS = 1500;
const element = (id) => document.getElementById(id);
const moved = (matrix, point) => matrix.slice(0, 3).map((row) => dot(row, point) + row[3]);

const viewer = new Viewer(element("viewer"), { isInPage: false });
let summaries = [];
let current = null; // the scan that is shown: { number, state, scene }, and null while one loads
let wanted = 0;
let fetchedAhead = {};
let requests = Promise.resolve();
let editsAnswered = requests;
let complaint = ""; // of the last action, which stays until the next

async function ask(path, edit) {
  const response = await fetch(path, edit && { method: "POST", body: JSON.stringify(edit) }).catch(() => {
    throw new Error("canthus review has stopped, so nothing more can be saved. Start it again, and open its new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function complain(error) {
  element("trouble").textContent = complaint = error.message;
  element("saved").textContent = "";
}

function listItem(name, status, isCurrent, onclick, shownStatus = status) {
  const item = Object.assign(document.createElement("li"), { title: name, ariaCurrent: isCurrent, onclick });
  const span = (className, textContent) => Object.assign(document.createElement("span"), { className, textContent });
  item.append(span("name", name), span("status", shownStatus));
  item.lastChild.dataset.status = status;
  return item;
}

function fillList(id, items) {
  const wasCurrent = element(id).querySelector('[aria-current="true"]')?.title;
  element(id).replaceChildren(...items);
  const isCurrent = element(id).querySelector('[aria-current="true"]');
  if (isCurrent?.title !== wasCurrent) isCurrent?.scrollIntoView({ block: "nearest" });
}

// Each path's end, with as many folders as tell it from the others.
function shortNames(paths) {
  const parts = paths.map((path) => path.split(/[\\/]/));
  let names = parts.map((each) => each.at(-1));
  for (let depth = 2; parts.some((each) => each.length >= depth); depth++) {
    const groups = Map.groupBy(names, (name) => name);
    names = names.map((name, index) => (groups.get(name).length > 1 ? parts[index].slice(-depth).join("/") : name));
  }
  return names;
}

function drawScans() {
  const accepted = summaries.filter((summary) => summary.isAccepted).length;
  element("progress").textContent = `${accepted} of ${summaries.length} accepted`;
  element("title").textContent = summaries[wanted].scan;
  const names = shortNames(summaries.map(({ scan }) => scan));
  fillList("scans", summaries.map(({ scan, status, isAccepted }, number) => {
    const item = listItem(names[number], isAccepted ? "accepted" : status, number === wanted, () => open(number));
    return Object.assign(item, { title: scan });
  }));
}

function pointItem({ name, position, observed, isByHand, isOfScheme, radiusMm }) {
  const status = !position ? "missing" : !observed ? "inferred" : isByHand ? "by hand" : "observed";
  const shown = status === "observed" && radiusMm ? `± ${radiusMm.toFixed(1)} mm` : status;
  const item = listItem(name, status, name === viewer.selected, () => select(name), shown);
  item.classList.toggle("of-scheme", isOfScheme);
  return item;
}

// Under headings that say whose they are and which outputs lack them, with those that the outputs hold first.
function groupedPoints() {
  const points = (current?.state.points ?? []).toSorted((a, b) => a.leftOutOf.length - b.leftOutOf.length);
  return Map.groupBy(points, ({ isOfScheme, leftOutOf }) =>
    (isOfScheme ? "Your scheme" : "Landmarks") + (leftOutOf.length ? ` not in ${leftOutOf.join(", ")}` : ""));
}

function drawPoints() {
  const selected = current?.state.points.find(({ name }) => name === viewer.selected);
  fillList("points", [...groupedPoints()].flatMap(([textContent, points]) =>
    [Object.assign(document.createElement("li"), { className: "heading", textContent }), ...points.map(pointItem)]));
  element("point-name").textContent = selected?.name ?? "No landmark is chosen";
  element("definition").textContent = selected?.definition ?? (current?.scene && !current.state.hasFace
    ? "Place three landmarks that are far apart, such as the outer canthi and the nasal tip, to start the fit."
    : "Click one on the face, or in the list.");
  element("missing").disabled = !selected?.position;
  element("reset").disabled = !selected;
  viewer.drawOverlay();
}

function draw() {
  const { number, state, scene } = current;
  summaries[number] = state;
  viewer.markers = state.points.filter((point) => scene && point.position)
    .map((point) => ({ ...point, position: moved(scene.viewFromScan, point.position) }));
  element("notes").textContent = state.notes.filter((note) => note !== state.trouble).join(" ");
  element("trouble").textContent = complaint || state.trouble;
  element("saved").textContent = state.isUpdating ? "Saved; updating the tables" : state.canUndo ? "Saved" : "";
  element("undo").disabled = !state.canUndo;
  element("redo").disabled = !state.canRedo;
  element("accept").disabled = !state.canAccept;
  element("accept").ariaPressed = state.isAccepted;
  drawScans();
  drawPoints();
}

function select(name) {
  viewer.selected = name;
  drawPoints();
}

async function open(number) {
  if (!summaries[number]) return;
  [wanted, current, viewer.selected] = [number, null, null];
  history.replaceState(null, "", `#${number + 1}`);
  element("viewer").classList.add("stale");
  element("notes").textContent = element("trouble").textContent = complaint = "";
  delete document.body.dataset.shown;
  drawScans();
  drawPoints();
  try {
    await requests;
    // A scan that cannot be read has no scene, and its state says why.
    const sceneOf = (each) => ask(`scans/${each}/scene`).catch(() => null);
    const [state, ahead] = await Promise.all([ask(`scans/${number}`), fetchedAhead[number] ?? sceneOf(number)]);
    const scene = ahead && Boolean(ahead.insideHeadMm) !== state.hasFace ? await sceneOf(number) : ahead;
    if (wanted !== number) return;
    if (scene) await viewer.show(scene);
    if (wanted !== number) return;
    current = { number, state, scene };
    element("viewer").classList.toggle("stale", !scene);
    draw();
    document.body.dataset.shown = number;
    fetchedAhead = summaries[number + 1] ? { [number + 1]: sceneOf(number + 1) } : {};
  } catch (error) {
    complain(error);
  }
}

// Requests go one at a time, so that edits are saved in the order that they were made, and no answer is overtaken.
function update(edit) {
  if (!current) return requests;
  const asked = current;
  if (edit) [complaint, element("saved").textContent] = ["", "Saving"];
  const answered = requests.then(async () => {
    const state = await ask(`scans/${asked.number}${edit ? "/edits" : ""}`, edit);
    summaries[asked.number] = state;
    if (asked !== current || (!edit && JSON.stringify(state) === JSON.stringify(asked.state))) return;
    // A fit that has just started stands the scan upright.
    if (state.hasFace !== asked.state.hasFace) return void open(asked.number);
    current.state = state;
    draw();
  });
  requests = answered.catch((error) => {
    if (asked === current) draw();
    complain(error);
  });
  if (edit) editsAnswered = requests;
  return answered.then(() => true, () => false);
}

function place(name, position) {
  if (!current) return;
  if (!position) {
    viewer.drawOverlay();
    return complain(new Error(`The scan has no skin there, so ${name} was not moved. If it is not on the scan, mark it missing.`));
  }
  viewer.selected = null; // so that a stray click moves nothing
  viewer.markers = viewer.markers.map((marker) => (marker.name === name ? { ...marker, position } : marker));
  drawPoints();
  update({ action: "place", name, position: moved(current.scene.scanFromView, position) });
}

function editSelected(action) {
  if (viewer.selected) update({ action, name: viewer.selected });
  select(null); // so that the next click on the skin does not undo it
}

async function accept() {
  const asked = current;
  await editsAnswered; // so that the points which are accepted include the last one placed
  if (!current?.state.canAccept || current !== asked) return;
  const { number, state } = current;
  const isSaved = await update(state.isAccepted ? { action: "withdraw" } : { action: "accept", seen: state.pointsDigest });
  if (isSaved && !state.isAccepted && wanted === number) open(number + 1);
}

function selectNeighbour(step) {
  const names = [...groupedPoints().values()].flat().map(({ name }) => name);
  select(names.at((names.indexOf(viewer.selected) + step) % names.length));
}

viewer.editor = {
  onDrop: place,
  onClick(name, position) {
    if (name) select(name === viewer.selected ? null : name);
    else if (viewer.selected) place(viewer.selected, position);
  },
};

const ACTIONS = {
  accept,
  undo: () => current?.state.canUndo && update({ action: "undo" }),
  redo: () => current?.state.canRedo && update({ action: "redo" }),
  missing: () => editSelected("mark missing"),
  reset: () => editSelected("reset"),
  "reset-all": () => update({ action: "reset all" }),
};
const KEYS = {
  a: ACTIONS.accept,
  z: (event) => (event.shiftKey ? ACTIONS.redo() : ACTIONS.undo()),
  m: ACTIONS.missing,
  r: ACTIONS.reset,
  c: () => viewer.scene && viewer.toggle("Clay"),
  escape: () => select(null),
  arrowright: () => open(wanted + 1),
  arrowleft: () => open(wanted - 1),
  arrowdown: () => selectNeighbour(1),
  arrowup: () => selectNeighbour(viewer.selected ? -1 : 0),
  ...Object.fromEntries(Object.keys(DIRECTIONS).map((name, index) => [index + 1, () => viewer.scene && viewer.look(name)])),
};

for (const [id, onclick] of Object.entries(ACTIONS)) element(id).onclick = onclick;
document.onkeydown = (event) => {
  const key = event.key.toLowerCase(), isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
  if (!Object.hasOwn(KEYS, key) || isBrowsers || (event.repeat && !key.startsWith("arrow"))) return;
  event.preventDefault();
  KEYS[key](event);
};

// It also shows what another tab, another review or 3D Slicer has saved.
async function poll() {
  if (!document.hidden) await update();
  setTimeout(poll, current?.state.isUpdating ? UPDATING_POLL_MILLISECONDS : IDLE_POLL_MILLISECONDS);
}

ask("scans").then((all) => {
  summaries = all;
  open(Math.min(Math.max(Number.parseInt(location.hash.slice(1)) || 1, 1), all.length) - 1);
  poll();
}, complain);
