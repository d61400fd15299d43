// The colours of a picture, and their legend. A cell has a mark, or else a place on a ramp.

const VALUE_RAMP = [[0, 34, 78], [67, 78, 108], [125, 124, 120], [188, 174, 108], [254, 232, 56]];
const ERROR_RAMP = [[253, 174, 107], [217, 72, 1], [90, 24, 0]];
const MARKS = {
  exact: { fill: "#fff", label: "exact" },
  accepted: { fill: "#dce1e8", label: "within bounds" },
  zero: { fill: "#fdae6b", sign: "0", label: "zero of the wrong sign" },
  above: { fill: "#ff8f80", sign: "+", label: "+infinity" },
  below: { fill: "#8fdcf0", sign: "\u2212", label: "\u2212infinity" },
  infinite: { fill: "#b9a2f5", sign: "\u221e", label: "infinite" },
  nan: { fill: "#f3b6e0", sign: "?", label: "NaN" },
  oneNan: { fill: "#f3b6e0", sign: "?", label: "one side is NaN" },
  unknown: { fill: "#a8e6b0", sign: "x", label: "x or z bits" },
};
const NOT_FINITE = new Map([[NaN, MARKS.nan], [Infinity, MARKS.above], [-Infinity, MARKS.below]]);

// Undefined if no value is finite.
function finiteRange(values) {
  const finite = values.map(Number).filter(Number.isFinite);
  return finite.length ? [Math.min(...finite), Math.max(...finite)] : undefined;
}

// The expected values set the range, so that one wild result does not flatten both pictures.
function valueScales(expected, actual, unknown) {
  let range = finiteRange(expected);
  if (!range || range[0] === range[1]) range = finiteRange([...expected, ...actual]);
  const scale = (values, hidden) => ({
    values, range, ramp: VALUE_RAMP,
    marks: values.map((value, cell) => (hidden[cell] ? MARKS.unknown : NOT_FINITE.get(value))),
  });
  return [scale(expected, []), scale(actual, unknown)];
}

function errorScale(expected, actual, unknown, wrong) {
  const values = actual.map((got, cell) =>
    (got > expected[cell] ? got - expected[cell] : expected[cell] - got));
  const marks = values.map((error, cell) => {
    if (unknown[cell]) return MARKS.unknown;
    if (!wrong[cell]) return Object.is(actual[cell], expected[cell]) ? MARKS.exact : MARKS.accepted;
    if (Number.isNaN(error)) return MARKS.oneNan;
    if (error === Infinity) return MARKS.infinite;
    return error === 0 ? MARKS.zero : undefined;
  });
  const finite = finiteRange(values.filter((_, cell) => !marks[cell]));
  return { values, marks, ramp: ERROR_RAMP, range: finite && [0, finite[1]] };
}

function colour(ramp, [low, high], value) {
  const share = high > low ? Math.min(Math.max((value - low) / (high - low), 0), 1) : 0.5;
  const place = share * (ramp.length - 1);
  const stop = Math.min(Math.floor(place), ramp.length - 2);
  return `rgb(${ramp[stop].map((from, i) => from + (ramp[stop + 1][i] - from) * (place - stop))})`;
}

function legendKey({ fill, sign, label }) {
  const swatch = span("swatch", sign);
  swatch.style.background = fill;
  return span("key", swatch, span("label", label));
}

function rampLegend(ramp, [low, high], [least, most]) {
  const bar = element("div", { className: "ramp" });
  bar.style.background = `linear-gradient(to right, ${ramp.map((stop) => `rgb(${stop})`)})`;
  const digits = numberText(low, 5) === numberText(high, 5) ? 17 : 5;
  return [bar, element("div", { className: "limits" },
    span("label", `${least < low ? "\u2264 " : ""}${numberText(low, digits)}`),
    span("label", `${most > high ? "\u2265 " : ""}${numberText(high, digits)}`))];
}

// Names only the colours that the picture has.
function legend({ values, marks, ramp, range }) {
  const shown = finiteRange(values.filter((_, cell) => !marks[cell]));
  const isFlat = shown && range[0] === range[1];
  const keys = [
    isFlat && { fill: colour(ramp, range, range[0]), label: numberText(range[1]) },
    ...Object.values(MARKS).filter((mark) => marks.includes(mark)),
  ];
  return element("div", { className: "legend note" },
    ...(shown && !isFlat ? rampLegend(ramp, range, shown) : []), ...present(keys).map(legendKey));
}
