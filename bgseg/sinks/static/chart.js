// A line chart, drawn in screen pixels so that its text keeps its size at any width.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888"];
const DASHES = ["", "7 3", "2 3", "9 3 2 3", "4 6"];
const CHART_HEIGHT = 210, LEARNING_POINTS = 10;
const stroke = (i) => ({ fill: "none", stroke: COLOURS[i % COLOURS.length], "stroke-width": 2, "stroke-dasharray": DASHES[i % DASHES.length] });
const brief = (value) => String(+value.toPrecision(value >= 1000 ? 12 : 4));

// Multiples of 1, 2 or 5 times a power of ten.
function ticksOf(low, high, most, least = 0) {
  const rough = Math.max((high - low) / most, least, 1e-9), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.ceil(low / step - 1e-6), count = Math.floor(high / step + 1e-6) - first + 1;
  return Array.from({ length: Math.max(count, 0) }, (_, i) => +((first + i) * step).toPrecision(12));
}

// A model that marks everything while it learns must not flatten the other lines.
function rangeOf(series, isTime) {
  const known = (line) => line.filter((value) => value !== null);
  const values = series.flatMap(known), high = Math.max(...values, 1e-3);
  if (!isTime) return [Math.max(Math.min(...values, high) - 0.02, 0), high + 0.005];
  const later = Math.max(...series.flatMap((line) => known(line.slice(Math.min(LEARNING_POINTS, line.length / 3)))), 0);
  return [0, later && high > 2 * later ? 1.1 * later : high];
}

/* `x` rises. `isTime` says that it counts frames. `labels` name its values, which are then 1, 2, 3...
   `stops` are the indices at which the pointer rests, and `onPick` gets the x that is chosen. */
function chart({ title, xTitle, x, series, names, isTime, labels, stops = x.map((_, i) => i), onPick }) {
  const shown = names.map(() => true), picture = svg("svg", { height: CHART_HEIGHT, width: "100%", "aria-hidden": true });
  const tip = html("div", { class: "tip", role: "tooltip", hidden: "" }), note = html("div", { class: "dim" });
  const cursor = svg("line", { class: "cursor", y1: 8, y2: CHART_HEIGHT - 40, visibility: "hidden" });
  let across, stop = null;

  function draw() {
    const [left, right, top, bottom] = [48, plot.clientWidth - 20, 8, CHART_HEIGHT - 40];
    const visible = series.filter((_, i) => shown[i]), [low, high] = rangeOf(visible, isTime);
    const up = (value) => bottom - ((bottom - top) * (Math.min(value, high) - low)) / (high - low);
    across = (value) => left + (right - left) * (x.at(-1) > x[0] ? (value - x[0]) / (x.at(-1) - x[0]) : 0.5);
    const text = (content, at, y, anchor = "middle") => svg("text", { x: at, y, "text-anchor": anchor }, content);
    const xTicks = x.length > 1 ? ticksOf(x[0], x.at(-1), (right - left) / 60, isTime || labels ? 1 : 0) : x;
    picture.replaceChildren(
      ...ticksOf(low, high, 5).flatMap((level) =>
        [svg("line", { x1: left, x2: right, y1: up(level), y2: up(level) }), text(brief(level), left - 6, up(level) + 4, "end")]),
      ...xTicks.map((value) => text(brief(value), across(value), bottom + 17)),
      text(xTitle, (left + right) / 2, bottom + 35),
      ...series.flatMap((line, i) => {
        const points = line.flatMap((value, j) => (value === null || !shown[i] ? [] : [[across(x[j]), up(value)]]));
        const dots = points.length > 32 ? [] : points.map(([cx, cy]) => svg("circle", { cx, cy, r: 3, fill: stroke(i).stroke }));
        return [svg("polyline", { points: points.join(" "), ...stroke(i) }), ...dots];
      }),
      cursor);
    note.textContent = visible.flat().some((value) => value > high) ? `The first frames go above ${brief(high)}, and are cut off.` : "";
  }

  function restAt(next) {
    stop = next === null ? null : Math.min(Math.max(next, 0), stops.length - 1);
    tip.hidden = stop === null;
    cursor.setAttribute("visibility", tip.hidden ? "hidden" : "visible");
    if (tip.hidden) return;
    const index = stops[stop], at = across(x[index]);
    const rows = names.flatMap((name, i) => (shown[i] && series[i][index] !== null ? [`${name}: ${brief(series[i][index])}`] : []));
    tip.replaceChildren(html("b", {}, `${xTitle} ${labels ? labels[index] : x[index]}`), ...rows.map((row) => html("div", {}, row)));
    fill(cursor, { x1: at, x2: at }, []);
    tip.style.left = `${Math.max(at < plot.clientWidth / 2 ? at + 10 : at - 10 - tip.offsetWidth, 0)}px`;
  }

  function follow(event) {
    const gaps = stops.map((index) => Math.abs(across(x[index]) - event.clientX + plot.getBoundingClientRect().left));
    restAt(gaps.indexOf(Math.min(...gaps)));
  }

  const pick = () => stop !== null && onPick?.(x[stops[stop]]);
  const plot = html("div", {
    class: onPick ? "chart leads" : "chart", tabindex: 0, role: "group", "aria-label": title,
    onpointermove: follow,
    onclick: (event) => { follow(event); pick(); },
    onpointerleave: () => restAt(null),
    onblur: () => restAt(null),
    onkeydown: onKeys({
      ArrowLeft: () => restAt((stop ?? stops.length) - 1), ArrowRight: () => restAt((stop ?? -1) + 1),
      Home: () => restAt(0), End: () => restAt(stops.length - 1), Escape: () => restAt(null), Enter: pick,
    }),
  }, picture, tip);
  const toggle = (name, i) => html("button", {
    class: "legend", "aria-pressed": true, title: "Show or hide this line",
    onclick: (event) => { event.currentTarget.setAttribute("aria-pressed", (shown[i] = !shown[i])); draw(); },
  }, svg("svg", { width: 28, height: 8 }, svg("path", { d: "M0 4H24", ...stroke(i) })), name);
  new ResizeObserver(draw).observe(plot);
  return html("div", {}, html("h3", {}, title), plot, note, names.length > 1 && html("div", { class: "row" }, names.map(toggle)),
    labels && html("ol", { class: "dim literal" }, labels.map((label) => html("li", {}, label))));
}
