// A parameter's field, with a slider if it is a number.
const SLIDER_STEPS = 400;

// A slider's scale is a power that puts a small default in the middle, so steps are fine where values are used.
function scaleOf([low, high, step], usual) {
  const share = (usual - low) / (high - low);
  const power = step && high - low <= SLIDER_STEPS ? 1 : share > 0.25 ? 1 : share > 0 ? Math.log(share) / Math.log(0.5) : 3;
  const steps = step && power === 1 ? Math.min((high - low) / step, SLIDER_STEPS) : SLIDER_STEPS;
  return {
    steps,
    placeOf: (value) => steps * Math.max((value - low) / (high - low), 0) ** (1 / power),
    valueAt(place) {
      const value = low + (high - low) * (place / steps) ** power;
      return step ? low + step * Math.round((value - low) / step) : +value.toPrecision(3);
    },
  };
}

function control(spec, value, keep) {
  const { key, help, range, options } = spec;
  const attributes = { id: `value-${key}`, "aria-invalid": false, "aria-describedby": `error-${key}` };
  const field = options ? html("select", attributes, options.map((option) => html("option", {}, option))) : html("input", attributes);
  const scale = range && scaleOf(range, +spec.default);
  const slider = range && html("input", { type: "range", min: 0, max: scale.steps, "aria-label": `${key} slider` });
  function follow() {
    if (!slider) return;
    slider.value = scale.placeOf(parseFloat(field.value)) || 0;
    slider.setAttribute("aria-valuetext", field.value);
  }
  field.value = value;
  field.oninput = () => { follow(); keep(field.value); };
  follow();
  slider?.addEventListener("input", () => {
    field.value = scale.valueAt(+slider.value);
    slider.setAttribute("aria-valuetext", field.value);
    keep(field.value);
  });
  return html("div", { class: "control" }, html("label", { for: field.id }, key), " ", html("small", {}, help),
    html("div", { class: "row" }, slider, field), html("p", { id: `error-${key}`, class: "error", role: "alert" }));
}
