// Drawing and correcting shapes. The stage takes every event, since what is drawn on it is replaced as it changes.
const NOUNS = { roi: "region", exclude: "exclusion", line: "line", zone: "zone" };
const GRIP = 9, TREMOR = 4; // screen pixels: to take hold of a corner, and by which a hand moves in a click
const HINTS = {
  idle: "",
  line: "Click its two ends, or move with the arrow keys and press Space. Escape drops it.",
  area: "Click the corners, or move with the arrow keys and press Space. Enter or a double click closes the shape; " +
    "two corners make a rectangle. Escape drops it.",
  chosen: "Drag it or a corner. Arrow keys nudge, by ten with Shift; Space picks the next corner; Delete removes the shape.",
  file: "A mask image can be deleted, but not changed here.",
};

// `shapes` is changed in place, and `onChange` hears of it. Two points are a line or a rectangle.
function editShapes(shapes, [width, height], pictures, onChange) {
  const stage = byId("stage"), history = [];
  let draft = null, chosen = null, corner = null, drag = null, cursor = [width >> 1, height >> 1];

  const zoom = () => stage.clientWidth / width;
  const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]) * zoom();
  const inFrame = ([x, y]) => [Math.min(Math.max(Math.floor(x), 0), width - 1), Math.min(Math.max(Math.floor(y), 0), height - 1)];
  const remember = (before = JSON.stringify(shapes)) => history.push(before);

  function outline({ kind, points }) {
    if (points.length !== 2 || kind === "line") return points;
    const [[left, top], [right, bottom]] = points;
    return [[left, top], [right, top], [right, bottom], [left, bottom]];
  }

  function holds(shape, [x, y]) {
    let isInside = false, isOnEdge = false;
    outline(shape).forEach(([ax, ay], i, points) => {
      const [bx, by] = points.at(i - 1), along = ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2 || 1);
      const share = Math.min(Math.max(along, 0), 1);
      isOnEdge ||= apart([x, y], [ax + share * (bx - ax), ay + share * (by - ay)]) <= GRIP;
      isInside = isInside !== (ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay));
    });
    return isOnEdge || isInside;
  }

  function figure(shape) {
    const look = `${shape.kind}${shape === chosen ? " chosen" : ""}`;
    if (shape.file) {
      const mask = svg("mask", { id: `mask-${shape.given}` }, svg("image", { href: pictures[shape.given], width, height }));
      return [mask, svg("rect", { class: `${look} stencil`, width, height, mask: `url(#${mask.id})` })];
    }
    const [x, y] = shape.points[0], size = 13 / zoom();
    const place = { x: Math.min(x + size / 2, width - 4 * size), y: Math.min(y + 1.2 * size, height - size / 2), "font-size": size };
    return [svg("polygon", { class: look, points: outline(shape).map((point) => point.map((value) => value + 0.5)).join(" ") }),
      ...(shape.name ? [svg("text", place, shape.name)] : [])];
  }

  function paint() {
    const handle = (kind, [x, y], isHeld) => svg("circle", { class: `${kind} handle${isHeld ? " held" : ""}`, cx: x + 0.5, cy: y + 0.5, r: 6 / zoom() });
    const sketch = draft && { ...draft, name: "", points: [...draft.points, cursor] }, active = sketch ?? chosen;
    byId("shapes").replaceChildren(...[...shapes, ...(sketch ? [sketch] : [])].flatMap(figure),
      ...(active?.points ?? []).map((point, i) => handle(active.kind, point, sketch ? point === cursor : i === corner)));
  }

  function show(hint) {
    paint();
    stage.classList.toggle("drawing", Boolean(draft));
    byId("hint").textContent = hint ?? HINTS[draft ? (draft.kind === "line" ? "line" : "area") : chosen ? (chosen.file ? "file" : "chosen") : "idle"];
    for (const kind in NOUNS) byId(`draw-${kind}`).setAttribute("aria-pressed", draft?.kind === kind);
    byId("shape-list").replaceChildren(...shapes.map((shape, i) => html("button", {
      "aria-pressed": shape === chosen, onclick: () => { choose(shape); stage.focus({ preventScroll: true }); },
    }, shape.name || `${NOUNS[shape.kind]} ${shape.file?.split(/[/\\]/).at(-1) ?? i + 1}`)));
    byId("shape-name").hidden = !["line", "zone"].includes(chosen?.kind);
    if (document.activeElement !== byId("shape-name")) byId("shape-name").value = chosen?.name ?? "";
    byId("delete").disabled = !chosen;
    byId("undo").disabled = !draft && !history.length;
  }

  function changed() { show(); onChange(); }
  function choose(shape, index = null) { [draft, chosen, corner] = [null, shape, index]; show(); }

  function addCorner() {
    const isAt = (point) => point && apart(point, cursor) <= TREMOR;
    if (draft.points.length > 2 && isAt(draft.points[0])) return finish();
    if (!isAt(draft.points.at(-1))) draft.points.push(cursor);
    if (draft.kind === "line" && draft.points.length === 2) finish();
    else show();
  }

  function finish() {
    if (draft.points.length < 2) return show("A shape needs at least two corners. Add another, or press Escape.");
    for (let n = 1; ["line", "zone"].includes(draft.kind) && !draft.name; n += 1) {
      if (!shapes.some((shape) => shape.name === draft.kind + n)) draft.name = draft.kind + n;
    }
    remember();
    shapes.push(draft);
    choose(draft);
    onChange();
  }

  // A whole shape stops at the border without losing its form.
  function move(from, right, down) {
    const moving = corner === null ? from : [from[corner]];
    const within = (step, axis, side) => Math.min(Math.max(step, Math.min(-Math.min(...moving.map((p) => p[axis])), 0)),
      Math.max(side - 1 - Math.max(...moving.map((p) => p[axis])), 0));
    const [dx, dy] = [within(right, 0, width), within(down, 1, height)];
    chosen.points = from.map((point) => (moving.includes(point) ? [point[0] + dx, point[1] + dy] : point));
    chosen.given = null;
  }

  function follow(event) {
    const box = stage.getBoundingClientRect();
    cursor = inFrame([(event.clientX - box.left) / zoom(), (event.clientY - box.top) / zoom()]);
  }

  function press(event) {
    if (event.button) return;
    follow(event);
    stage.setPointerCapture(event.pointerId);
    if (draft) {
      drag = draft.points.length ? null : { start: cursor };
      return addCorner();
    }
    const cornerOf = (shape) => shape.points.findIndex((point) => apart(point, cursor) <= GRIP);
    const inOrder = [...(chosen ? [chosen] : []), ...[...shapes].reverse()];
    const gripped = inOrder.find((shape) => cornerOf(shape) >= 0);
    choose(gripped ?? shapes.findLast((shape) => holds(shape, cursor)) ?? null, gripped ? cornerOf(gripped) : null);
    drag = chosen && { start: cursor, points: chosen.points, before: JSON.stringify(shapes) };
  }

  function pull(event) {
    if (!draft && !drag) return;
    follow(event);
    if (drag?.points && (drag.hasMoved ||= apart(drag.start, cursor) > TREMOR)) move(drag.points, cursor[0] - drag.start[0], cursor[1] - drag.start[1]);
    paint();
  }

  function release() {
    const ended = drag;
    drag = null;
    if (ended?.hasMoved) { remember(ended.before); changed(); }
    if (draft && ended && apart(ended.start, cursor) > 3 * GRIP) { draft.points.push(cursor); finish(); } // drawn in one stroke
  }

  const arrow = (dx, dy) => (event) => {
    if (draft) {
      const step = event.shiftKey ? 1 : Math.ceil(width / 40);
      cursor = inFrame([cursor[0] + dx * step, cursor[1] + dy * step]);
      paint();
    } else if (chosen && !chosen.file) {
      remember();
      move(chosen.points, dx * (event.shiftKey ? 10 : 1), dy * (event.shiftKey ? 10 : 1));
      changed();
    }
  };

  function remove() {
    if (!chosen) return;
    remember();
    shapes.splice(shapes.indexOf(chosen), 1);
    chosen = null;
    changed();
  }

  function undo() {
    if (draft) return draft.points.pop() ? show() : choose(null);
    if (!history.length) return;
    const index = shapes.indexOf(chosen);
    shapes.splice(0, shapes.length, ...JSON.parse(history.pop()));
    chosen = shapes[index] ?? null;
    corner = corner < chosen?.points.length ? corner : null;
    changed();
  }

  fill(stage, {
    onpointerdown: press, onpointermove: pull, onpointerup: release, onpointercancel: release,
    ondblclick: () => draft && finish(),
    onkeydown: onKeys({
      ArrowLeft: arrow(-1, 0), ArrowRight: arrow(1, 0), ArrowUp: arrow(0, -1), ArrowDown: arrow(0, 1),
      " ": () => (draft ? addCorner() : chosen && choose(chosen, (corner ?? -1) + 1 < chosen.points.length ? (corner ?? -1) + 1 : null)),
      Enter: () => draft && finish(), Escape: () => choose(null), Delete: remove, Backspace: () => (draft ? undo() : remove()),
    }),
  }, []);
  document.addEventListener("keydown", (event) => {
    if ((event.ctrlKey || event.metaKey) && event.key === "z" && !event.target.matches("input:not([type=range])")) undo();
  });
  byId("tools").append(...Object.entries(NOUNS).map(([kind, noun]) => html("button", {
    id: `draw-${kind}`,
    onclick: () => {
      const wasDrawing = draft?.kind === kind;
      if (draft?.points.length > 1) finish();
      [draft, chosen] = [wasDrawing ? null : { kind, name: "", points: [] }, null];
      show();
      stage.focus({ preventScroll: true });
    },
  }, `Draw ${noun === "exclusion" ? "an" : "a"} ${noun}`)));
  byId("shape-name").oninput = (event) => { remember(); chosen.name = event.target.value; onChange(); paint(); };
  byId("shape-name").onchange = () => setTimeout(show);
  byId("delete").onclick = remove;
  byId("undo").onclick = () => { undo(); if (draft) stage.focus({ preventScroll: true }); };
  byId("shapes").setAttribute("viewBox", `0 0 ${width} ${height}`);
  new ResizeObserver(paint).observe(stage);
  show();
}
