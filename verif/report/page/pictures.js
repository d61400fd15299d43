// Draws what pictures.py packed.

const SIDE = 288;
const THINNEST = 24;

async function unpack(text, Type) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return Array.from(new Type(await new Response(stream).arrayBuffer()));
}

function planeCanvas(plane, { values, marks, ramp, range }, worst) {
  const unit = Math.min(48, Math.floor(SIDE / Math.max(plane.rows, plane.columns)));
  const [width, height] = [plane.columns, plane.rows].map(
    (cells) => Math.max(unit, Math.ceil(THINNEST / cells)));
  const canvas = element("canvas", {
    className: "plane", width: width * plane.columns, height: height * plane.rows,
  });
  const pen = canvas.getContext("2d");
  const corner = (cell) => [cell % plane.columns * width, Math.floor(cell / plane.columns) * height];
  const font = `bold ${Math.min(unit, 18)}px sans-serif`;
  Object.assign(pen, { font, textAlign: "center", textBaseline: "middle" });
  values.map(Number).forEach((value, cell) => {
    const [x, y] = corner(cell);
    pen.fillStyle = marks[cell]?.fill ?? colour(ramp, range, value);
    pen.fillRect(x, y, width, height);
    pen.fillStyle = "#000";
    if (marks[cell]?.sign) pen.fillText(marks[cell].sign, x + width / 2, y + height / 2);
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

function panel(title, plane, scale, worst) {
  const caption = element("figcaption", {}, title);
  if (!scale.values.length) return element("figure", {}, caption, note("No elements"));
  const canvas = Object.assign(planeCanvas(plane, scale, worst), { role: "img", ariaLabel: title });
  return element("figure", {},
    caption, element("div", { className: "frame" }, canvas), legend(scale));
}

function planeText({ shape, axes, through, reduced }) {
  const size = shape.join("x") || "scalar";
  if (!axes || shape.length < 3 && !reduced) return size;
  const cut = through.map((index, axis) => (axes.includes(axis) ? ":" : index));
  return `${size}, plane [${cut.join(", ")}]`;
}

// The index in the tensor of the element at a place in the plane.
function indexAt(plane, place) {
  const index = [...plane.through];
  for (const axis of [...plane.axes].reverse()) {
    index[axis] = place % plane.shape[axis];
    place = Math.floor(place / plane.shape[axis]);
  }
  return index;
}

// A cursor in every picture, moved by the pointer or the arrow keys, and a line with its numbers.
async function readout(panels, plane, start, describe) {
  let place = 0;
  const places = (await unpack(plane.steps, Int32Array)).map((step) => (place += step));
  const line = element("code", { role: "status" });
  const cursors = [...panels.querySelectorAll(".frame")].map(
    (frame) => frame.appendChild(span("cursor")));
  let row, column;
  function choose(newRow, newColumn) {
    row = Math.min(Math.max(Math.floor(newRow), 0), plane.rows - 1);
    column = Math.min(Math.max(Math.floor(newColumn), 0), plane.columns - 1);
    const cell = row * plane.columns + column;
    line.textContent = `[${indexAt(plane, places[cell]).join(", ")}] ${describe(cell)}`;
    for (const cursor of cursors) {
      Object.assign(cursor.style, {
        top: `${100 * row / plane.rows}%`, height: `${100 / plane.rows}%`,
        left: `${100 * column / plane.columns}%`, width: `${100 / plane.columns}%`,
      });
    }
  }
  const reset = () => choose(start / plane.columns, start % plane.columns);
  Object.assign(panels, { tabIndex: 0, role: "group", ariaLabel: "Pictures; arrow keys read elements" });
  panels.onkeydown = (event) => {
    const move = arrowOf(event);
    if (!move) return;
    event.preventDefault();
    choose(row + move[0], column + move[1]);
  };
  for (const canvas of panels.querySelectorAll(".plane")) {
    canvas.onpointerleave = () => { if (document.activeElement !== panels) reset(); };
    canvas.onpointerdown = canvas.onpointermove = ({ offsetX, offsetY }) => choose(
      offsetY / canvas.clientHeight * plane.rows, offsetX / canvas.clientWidth * plane.columns);
  }
  reset();
  return element("p", { className: "readout" }, line);
}

async function pictureNodes(picture) {
  const [expected, actual] = await Promise.all([picture.expected, picture.actual].map(
    ({ values }) => (values ? unpack(values, picture.float ? Float32Array : BigInt64Array) : [])));
  const unknown = picture.unknown ? await unpack(picture.unknown, Uint8Array) : [];
  const [expectedScale, actualScale] = valueScales(expected, actual, unknown);
  const { plane, worst } = picture;
  const panels = element("div", { className: "panels" });
  if (!plane) {
    const [wanted, got] = [picture.expected.plane, picture.actual.plane];
    panels.append(
      panel(`Expected ${planeText(wanted)}`, wanted, expectedScale),
      panel(`Actual ${planeText(got)}`, got, actualScale));
    return [panels, note(`Output ${picture.output}. Different shapes have no error picture.`)];
  }
  const wrong = await unpack(picture.wrong, Uint8Array);
  panels.append(
    panel("Expected", plane, expectedScale, worst),
    panel("Actual", plane, actualScale, worst),
    panel("Error", plane, errorScale(expected, actual, unknown, wrong), worst));
  const describe = (cell) =>
    `expected ${numberText(expected[cell])}, `
    + `actual ${unknown[cell] ? "x or z" : numberText(actual[cell])}: `
    + (cell === worst ? "the worst element" : wrong[cell] ? "out of bounds" : "accepted");
  return [
    panels,
    await readout(panels, plane, worst, describe),
    note(
      `Output ${picture.output}, ${planeText(plane)}. The ring marks the worst element.`,
      plane.reduced && " Each cell shows the worst element of a block.",
      span("on-screen", " The pointer or the arrow keys move the square.")),
  ];
}
