const TITLES = { f_measure: "F-measure", precision: "Precision", recall: "Recall", fpr: "FPR", pwc: "Wrong, %", "frames/s": "Frames/s" };
const VERDICTS = { hit: "#fff", "false alarm": "#e69f00", miss: "#3296e9", "not scored": "#464646" };
const names = data.candidates.map((candidate) => candidate.label);
const key = (text, colour) => html("span", {}, html("span", { class: "key", style: `background:${colour}` }), text);
const distinct = (values) => [...new Set(values)];

function table({ columns, rows, best }) {
  const cell = (value, column) => {
    const text = value === null ? "-" : value.toFixed(columns[column] === "frames/s" ? 0 : 4);
    const isBest = value !== null && value === best[column] && rows.length > 1;
    return html("td", isBest ? { class: "best", title: "best" } : {}, isBest ? `★ ${text}` : text);
  };
  const head = html("tr", {}, ["Setting", ...columns.map((c) => TITLES[c])].map((title) => html("th", { scope: "col" }, title)));
  const body = rows.map((row, i) => html("tr", {}, html("th", { scope: "row" }, names[i]), row.map(cell)));
  return html("div", { class: "scroll", tabindex: 0 }, html("table", {}, html("thead", {}, head), html("tbody", {}, body)));
}

// One line for each combination of the method and the other swept values.
function sweep(swept) {
  const scored = data.candidates.map((candidate, i) => ({ ...candidate, score: data.table.rows[i][0] })).filter((c) => swept in c.values);
  const lineOf = (c) => [c.method, ...Object.entries(c.values).filter(([k]) => k !== swept).map((pair) => pair.join("="))].join(" ");
  const values = distinct(scored.map((c) => c.values[swept])), lines = distinct(scored.map(lineOf));
  const areNumbers = values.every((value) => isFinite(value));
  if (areNumbers) values.sort((a, b) => a - b);
  return chart({
    title: `F-measure against ${swept}`, xTitle: swept, names: lines,
    x: values.map((value, i) => (areNumbers ? +value : i + 1)), labels: areNumbers ? undefined : values,
    series: lines.map((line) => values.map((value) => scored.find((c) => lineOf(c) === line && c.values[swept] === value)?.score ?? null)),
  });
}

function viewer({ snapshots, frames }) {
  const captions = ["Frame", ...names], images = captions.map((caption) => html("img", { alt: caption }));
  const status = html("span", { class: "dim", role: "status" }), labelled = snapshots.filter((snapshot) => snapshot.labelled);
  const slider = html("input", { type: "range", min: 0, max: snapshots.length - 1, "aria-label": "Frame", oninput: () => show(+slider.value) });
  function show(index) {
    slider.value = index;
    const snapshot = snapshots[slider.value], isBare = labelled.length && !snapshot.labelled;
    images.forEach((image, i) => (image.src = snapshot.pictures[i]));
    status.textContent = `frame ${snapshot.number}, ${snapshot.time.toFixed(2)} s${isBare ? ", not labelled" : ""}`;
  }
  const first = labelled.length ? labelled : snapshots;
  show(snapshots.indexOf(first[first.length >> 1]));
  const button = (text, step) => html("button", { onclick: () => show(+slider.value + step) }, text);
  const element = html("div", { class: "viewer" },
    html("div", { class: "row" }, button("Previous", -1), slider, button("Next", 1), status),
    html("div", { class: "grid" }, images.map((image, i) => html("figure", {}, image, html("figcaption", {}, captions[i])))),
    labelled.length > 0 && html("div", { class: "row dim" }, Object.entries(VERDICTS).map(([text, colour]) => key(text, colour))),
    snapshots.length < frames && html("p", { class: "dim" }, `The viewer skips frames: it holds ${snapshots.length} of ${frames}. ` +
      `From each stretch it has the one with the most ${labelled.length ? "errors" : "foreground"}.`));
  function open(number) {
    show(snapshots.findIndex((snapshot) => snapshot.number === number));
    slider.focus({ preventScroll: true });
    element.scrollIntoView({ block: "nearest" });
  }
  return { element, open };
}

function worstFrames({ worst, snapshots }, open) {
  const figure = ({ number, errors }, i) => {
    const { pictures } = snapshots.find((snapshot) => snapshot.number === number);
    return html("button", { class: "worst", onclick: () => open(number) },
      html("span", { class: "pair" }, [0, i + 1].map((at) => html("img", { src: pictures[at], alt: "" }))),
      html("span", { class: "dim" }, `${names[i]}: frame ${number}, ${errors} wrong pixels`));
  };
  const figures = worst.flatMap((entries, i) => entries.map((entry) => figure(entry, i)));
  return figures.length > 0 && html("div", {}, html("h3", {}, "Worst frames"),
    html("p", { class: "dim" }, "At least a second apart. Choose one, or a point of a chart, to see it for all the settings."),
    html("div", { class: "grid pairs" }, figures));
}

function details(input) {
  const { element, open } = viewer(input), kept = new Set(input.snapshots.map((snapshot) => snapshot.number));
  const overTime = (title, { x, series }) => {
    const stops = x.flatMap((number, i) => (kept.has(number) ? [i] : []));
    return x.length > 0 && chart({ title, xTitle: "frame", x, series, names, isTime: true, stops, onPick: open });
  };
  return [data.inputs.length > 1 && table(input.table), element,
    html("div", { class: "grid wide" }, overTime("Foreground, % of the frame", input.share), overTime("Errors, % of the frame", input.errors)),
    worstFrames(input, open)];
}

fill(byId("report"), {}, [
  html("div", { class: "dim" }, `bgseg ${data.version}. Speed is that of segmenting alone.${data.faults.length ? "" : " ★ marks the best."}`),
  data.faults.length > 0 && html("section", { class: "fault", role: "alert" }, html("h2", {}, "This report is incomplete, so it names no winner"),
    html("ul", {}, data.faults.map((fault) => html("li", {}, fault)))),
  html("section", {}, html("h2", {}, data.inputs.length > 1 ? "Mean of the inputs" : "Results"),
    html("p", { class: "dim literal" }, data.scope.join(" ")), table(data.table),
    data.winner && [html("h3", {}, `The best is ${data.winner}. To reproduce its score:`), html("code", {}, data.command)],
    data.table.columns[0] === "f_measure" && html("div", { class: "grid wide" }, data.swept.map(sweep))),
  data.inputs.map((input) => html("section", {},
    html("h2", {}, input.name), html("p", { class: "dim" }, input.scope), details(input))),
]);
