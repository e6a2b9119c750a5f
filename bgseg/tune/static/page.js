const WARM_UP = { key: "warm-up", help: "frames that the model learns from before the one shown", default: "100", range: [0, 5000, 1] };
const VIEWS = ["overlay", "mask", "background", "tracks", "events"];
const GROUPS = { masks: "Masks", tracks: "Tracks", events: "Events" };
const TYPING_PAUSE = 40; // milliseconds
const [width, height] = data.size, tab = String(Math.random());

// `values` holds only what differs from a default: under a method's name, or under "shared" for all of them.
const state = JSON.parse(sessionStorage.getItem(data.identity)) ?? {
  method: data.method, values: data.values, shapes: data.shapes.map(({ picture, ...shape }) => shape),
  index: Math.min(100, data.count - 1), warmUp: WARM_UP.default, view: "overlay",
};
let isPlaying = false, latest = 0, timer = null, count = data.count;

async function ask(path) {
  const body = JSON.stringify({ ...state, tab, values: { ...state.values[state.method], ...state.values.shared } });
  try {
    const reply = await fetch(path + location.search, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    if (reply.status === 403) return { key: "method", message: "The token is invalid. Open the URL that `bgseg tune` printed." };
    return { ...(await reply.json()), isSuperseded: reply.status === 409 };
  } catch {
    return { key: "method", message: "bgseg does not answer. Is `bgseg tune` still running?" };
  }
}

// From this moment the picture is out of date, and looks it.
function update(delay = 0) {
  sessionStorage.setItem(data.identity, JSON.stringify(state));
  const ticket = ++latest;
  byId("stage").setAttribute("aria-busy", true);
  byId("copied").textContent = "";
  clearTimeout(timer);
  timer = setTimeout(() => refresh(ticket), delay);
}

async function refresh(ticket) {
  const began = performance.now();
  ask("/settings").then(({ command }) => ticket === latest && (byId("command").textContent = command ?? ""));
  const answer = await ask("/preview");
  if (ticket !== latest) return;
  if (answer.isSuperseded) return update(100); // an older request arrived later
  byId("stage").setAttribute("aria-busy", false);
  showError(answer.key, answer.message);
  if (!answer.message) present(answer);
  if (answer.message || state.index >= count - 1) setPlaying(false);
  if (isPlaying) timer = setTimeout(() => goTo(state.index + 1), 1000 / data.fps - (performance.now() - began));
}

function goTo(index) {
  state.index = Math.min(Math.max(index, 0), count - 1);
  update();
}

function present(answer) {
  count = answer.count;
  byId("picture").src = answer.picture;
  byId("position").max = count - 1;
  byId("position").value = state.index = answer.index;
  const isAhead = state.view === "background" && answer.reached > answer.number;
  byId("status").textContent = `Frame ${answer.number}, ${answer.time.toFixed(2)} s. The model started at frame ${answer.start}.` +
    (isAhead ? ` This is its background at frame ${answer.reached}.` : "");
  byId("exact").textContent = `The command takes the whole input. With --start ${answer.start}, it gives exactly the masks shown.`;
  byId("found").replaceChildren(...found(answer));
  const { shares } = answer, hadFocus = byId("shares").contains(document.activeElement);
  byId("shares").replaceChildren(chart({
    title: "Foreground, % of the frame", xTitle: "frame", names: ["foreground"], isTime: true,
    x: shares.map(([, number]) => number), series: [shares.map(([, , share]) => share)],
    onPick: (number) => goTo(shares.find((point) => point[1] === number)[0]),
  }));
  if (hadFocus) byId("shares").querySelector(".chart").focus();
}

function found({ tracks, totals, zones, events, openSince, start, reached }) {
  const line = (...parts) => html("p", {}, parts), plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
  if (totals) {
    return [line(`${plural(tracks, "track")} since frame ${start}.`),
      ...totals.map(([name, counts]) => line(`${name}: ${Object.entries(counts).map(([way, n]) => `${n} ${way}`).join(", ")}`)),
      ...zones.map(([name, inside]) => line(`${name}: ${inside} inside now`))];
  }
  if (!events) return [html("p", { class: "dim" }, "The views tracks and events list theirs here.")];
  const button = ([index, from, to]) => html("button", { onclick: () => goTo(index) }, `${from.toFixed(2)} to ${to.toFixed(2)} s`);
  return [line(`${plural(events.length, "event")} ended in frames ${start} to ${reached}.`,
    openSince !== null && ` One is open since ${openSince.toFixed(2)} s.`), html("div", { class: "row" }, events.map(button))];
}

function showError(key, message) {
  for (const place of document.querySelectorAll(".error")) place.textContent = place.id === `error-${key}` ? message : "";
  for (const field of document.querySelectorAll("[aria-invalid]")) field.setAttribute("aria-invalid", field.id === `value-${key}`);
  byId("error-any").textContent = message ? `The picture is out of date: ${message}` : "";
  byId("stage").classList.toggle("stale", Boolean(message));
}

function setPlaying(on) {
  isPlaying = on;
  byId("play").textContent = on ? "Pause" : "Play";
}

function setView(view) {
  state.view = view;
  for (const button of byId("views").children) button.setAttribute("aria-pressed", button.textContent === view);
}

// Changing a rule shows the view that it affects.
function buildControls() {
  const parameter = (spec) => {
    const values = (state.values[spec.isShared ? "shared" : state.method] ??= {});
    return control(spec, values[spec.key] ?? spec.default, (value) => {
      values[spec.key] = value;
      if (spec.group === "events" || (spec.group === "tracks" && state.view !== "events")) setView(spec.group);
      update(TYPING_PAUSE);
    });
  };
  const group = ([name, title]) => [html("h3", {}, title), ...data.controls[state.method].filter((spec) => spec.group === name).map(parameter)];
  byId("controls").replaceChildren(...Object.entries(GROUPS).flatMap(group), html("h3", {}, "This page"),
    control(WARM_UP, state.warmUp, (value) => { state.warmUp = value; update(TYPING_PAUSE); }));
}

// These ask for the settings as they stand, and do not wait for the picture.
async function withSettings(use) {
  const answer = await ask("/settings");
  if (answer.message) byId("copied").textContent = answer.message;
  else await use(answer);
}

byId("download").onclick = () => withSettings(({ yaml }) =>
  html("a", { href: `data:text/yaml;charset=utf-8,${encodeURIComponent(yaml)}`, download: "bgseg.yaml" }).click());
byId("copy").onclick = () => withSettings(({ command }) => navigator.clipboard.writeText(command).then(
  () => (byId("copied").textContent = "Copied."), () => (byId("copied").textContent = "The browser refused; select the command instead.")));
byId("views").append(...VIEWS.map((view) => html("button", { onclick: () => { setView(view); update(); } }, view)));
byId("play").onclick = () => {
  setPlaying(!isPlaying);
  goTo(isPlaying && state.index >= count - 1 ? 0 : state.index);
};
byId("back").onclick = () => goTo(state.index - 1);
byId("forward").onclick = () => goTo(state.index + 1);
byId("position").oninput = (event) => goTo(+event.target.value);
byId("scan").onclick = () => { state.warmUp = String(count); buildControls(); goTo(count - 1); };
byId("method").append(...Object.keys(data.controls).map((name) => html("option", {}, name)));
byId("method").onchange = (event) => { state.method = event.target.value; buildControls(); update(); };

byId("name").textContent = data.name;
byId("method").value = state.method;
fill(byId("position"), { max: count - 1 }, []).value = state.index;
byId("stage").style.cssText = `aspect-ratio: ${width} / ${height}; max-width: calc(var(--stage-height) * ${width / height})`;
let marks = state.shapes.filter((shape) => shape.name).length;
editShapes(state.shapes, data.size, data.shapes.map((shape) => shape.picture), () => {
  const before = marks;
  marks = state.shapes.filter((shape) => shape.name).length;
  if (marks > before) setView("tracks");
  update(TYPING_PAUSE);
});
setView(state.view);
buildControls();
update();
