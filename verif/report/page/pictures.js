// Draws what pictures.py packed.

const SIDE = 288;
const THINNEST = 24;
const VALUE_RAMP = [[0, 34, 78], [67, 78, 108], [125, 124, 120], [188, 174, 108], [254, 232, 56]];
const ERROR_RAMP = [[253, 174, 107], [217, 72, 1], [90, 24, 0]];
const SIGNS = new Map([[NaN, "?"], [Infinity, "+"], [-Infinity, "\u2212"]]);

// Strings become text nodes, so nothing in a report is ever parsed as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

const note = (...children) => element("p", { className: "note" }, ...children);

async function unpack(text, Type) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return Array.from(new Type(await new Response(stream).arrayBuffer()));
}

function numberText(value, digits = 9) {
  if (typeof value === "bigint") return String(value);
  if (Object.is(value, -0)) return "-0";
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size >= 1e9 || (size > 0 && size < 1e-4) ? rounded.toExponential() : String(rounded);
}

function finiteRange(values) {
  const finite = values.map(Number).filter(Number.isFinite);
  return finite.length ? [Math.min(...finite), Math.max(...finite)] : [0, 0];
}

function colour(ramp, [low, high], value) {
  const share = high > low ? Math.min(Math.max((value - low) / (high - low), 0), 1) : 0.5;
  const place = share * (ramp.length - 1);
  const stop = Math.min(Math.floor(place), ramp.length - 2);
  return `rgb(${ramp[stop].map((from, i) => from + (ramp[stop + 1][i] - from) * (place - stop))})`;
}

// `flat` gives the cells that take a fixed colour instead of one from the ramp.
function planeCanvas(plane, { values, ramp, range, flat, worst }) {
  const unit = Math.min(48, Math.floor(SIDE / Math.max(plane.rows, plane.columns)));
  const [width, height] = [plane.columns, plane.rows].map(
    (cells) => Math.max(unit, Math.ceil(THINNEST / cells)));
  const canvas = element("canvas", {
    className: "plane", width: width * plane.columns, height: height * plane.rows,
  });
  const pen = canvas.getContext("2d");
  const corner = (cell) => [cell % plane.columns * width, Math.floor(cell / plane.columns) * height];
  Object.assign(pen, { font: `bold ${unit}px sans-serif`, textAlign: "center", textBaseline: "middle" });
  values.map(Number).forEach((value, cell) => {
    const [x, y] = corner(cell);
    const fixed = flat?.(cell);
    const sign = !fixed && SIGNS.get(value);
    pen.fillStyle = fixed || (sign ? "#f3b6e0" : colour(ramp, range, value));
    pen.fillRect(x, y, width, height);
    pen.fillStyle = "#000";
    if (sign) pen.fillText(sign, x + width / 2, y + height / 2);
  });
  if (worst !== undefined) {
    const [x, y] = corner(worst);
    for (const [strokeStyle, lineWidth] of [["#fff", 5], ["#000", 2]]) {
      Object.assign(pen, { strokeStyle, lineWidth }).beginPath();
      pen.arc(x + width / 2, y + height / 2, Math.max(9, unit * 0.42), 0, 2 * Math.PI);
      pen.stroke();
    }
  }
  return canvas;
}

function legend({ ramp, range }) {
  const bar = element("canvas", { className: "ramp", width: 64, height: 1 });
  const pen = bar.getContext("2d");
  for (let x = 0; x < bar.width; x++) {
    pen.fillStyle = colour(ramp, [0, bar.width - 1], x);
    pen.fillRect(x, 0, 1, 1);
  }
  const limits = range.map((limit) => element("span", {}, numberText(limit, 5)));
  return [bar, element("div", { className: "limits note" }, ...limits)];
}

function panel(title, plane, scale) {
  const caption = element("figcaption", {}, title);
  if (!scale.values.length) return element("figure", {}, caption, note("No elements"));
  const canvas = Object.assign(planeCanvas(plane, scale), { role: "img", ariaLabel: title });
  return element("figure", {}, caption, canvas, ...legend(scale));
}

function planeText({ shape, axes, through, reduced }) {
  const size = shape.join("x") || "scalar";
  if (!axes || shape.length < 3 && !reduced) return size;
  const cut = through.map((index, axis) => (axes.includes(axis) ? ":" : index));
  return `${size}, plane [${cut.join(", ")}]`;
}

// A line that gives the numbers of the cell chosen with the pointer or the arrow keys.
async function readout(panels, plane, start, describe) {
  let place = 0;
  const places = (await unpack(plane.steps, Int32Array)).map((step) => (place += step));
  const line = element("code", { role: "status" });
  let row, column;
  function choose(newRow, newColumn) {
    row = Math.min(Math.max(Math.floor(newRow), 0), plane.rows - 1);
    column = Math.min(Math.max(Math.floor(newColumn), 0), plane.columns - 1);
    const cell = row * plane.columns + column;
    const index = [...plane.through];
    let rest = places[cell];
    for (const axis of [...plane.axes].reverse()) {
      index[axis] = rest % plane.shape[axis];
      rest = Math.floor(rest / plane.shape[axis]);
    }
    line.textContent = `[${index.join(", ")}] ${describe(cell)}`;
  }
  const reset = () => choose(start / plane.columns, start % plane.columns);
  const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  Object.assign(panels, { tabIndex: 0, role: "group", ariaLabel: "Pictures; arrow keys read elements" });
  panels.onkeydown = (event) => {
    if (!moves[event.key]) return;
    event.preventDefault();
    choose(row + moves[event.key][0], column + moves[event.key][1]);
  };
  for (const canvas of panels.querySelectorAll(".plane")) {
    canvas.onpointerleave = reset;
    canvas.onpointermove = ({ offsetX, offsetY }) =>
      choose(offsetY / canvas.height * plane.rows, offsetX / canvas.width * plane.columns);
  }
  reset();
  return element("p", { className: "readout" }, line);
}

async function pictureNodes(picture) {
  const [expected, actual] = await Promise.all([picture.expected, picture.actual].map(
    ({ values }) => (values ? unpack(values, picture.float ? Float32Array : BigInt64Array) : [])));
  const unknown = picture.unknown ? await unpack(picture.unknown, Uint8Array) : [];
  unknown.forEach((isUnknown, cell) => { if (isUnknown) actual[cell] = NaN; });
  // The expected values set the scale, so that one wild result does not flatten both pictures.
  let range = finiteRange(expected);
  if (range[0] === range[1]) range = finiteRange([...expected, ...actual]);
  const { plane, worst } = picture;
  const scale = (values) => ({ values, ramp: VALUE_RAMP, range, worst });
  const panels = element("div", { className: "panels" });
  const special = [...expected, ...actual].some((value) => SIGNS.has(value))
    ? ` Pink cells are ${picture.unknown ? "x, z or " : ""}NaN (?) or infinite (+, \u2212).` : "";
  if (!plane) {
    const [wanted, got] = [picture.expected.plane, picture.actual.plane];
    panels.append(
      panel(`Expected ${planeText(wanted)}`, wanted, scale(expected)),
      panel(`Actual ${planeText(got)}`, got, scale(actual)));
    return [panels, note(`Output ${picture.output}. Different shapes have no error picture.${special}`)];
  }
  const wrong = await unpack(picture.wrong, Uint8Array);
  const errors = actual.map((got, i) =>
    (unknown[i] ? NaN : got > expected[i] ? got - expected[i] : expected[i] - got));
  panels.append(
    panel("Expected", plane, scale(expected)),
    panel("Actual", plane, scale(actual)),
    panel("Error", plane, {
      values: errors, ramp: ERROR_RAMP, worst,
      range: [0, finiteRange(errors.filter((_, cell) => wrong[cell]))[1]],
      flat: (cell) => !wrong[cell] && (errors[cell] ? "#dce1e8" : "#fff"),
    }));
  const describe = (cell) =>
    `expected ${numberText(expected[cell])}, `
    + `actual ${unknown[cell] ? "x or z" : numberText(actual[cell])}: `
    + (cell === worst ? "the worst element" : wrong[cell] ? "out of bounds" : "accepted");
  return [
    panels,
    await readout(panels, plane, worst, describe),
    note(
      `Output ${picture.output}, ${planeText(plane)}. The ring marks the worst element. `,
      "White errors are zero, and grey ones within bounds.", special,
      plane.reduced && " Each cell shows the worst element of a block."),
  ];
}
