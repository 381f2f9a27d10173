// One of matplotlib's figures, made to answer the pointer and the keyboard. `data` says where each row's marks are.
const REACH = 12;

function svgElement(parent, name, attributes = {}) {
  const made = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", name));
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

function explorable(figure, data, table) {
  const [svg, frame, tip] = ["svg", ".frame", ".tip"].map((each) => figure.querySelector(each));
  const [copies, rings, cursor] = ["copies", "rings", "cursor"].map((name) => svgElement(svg, "g", { class: name }));
  const marks = data.series.flatMap((series) => series.rows.map((row, index) => {
    const box = series.boxes?.[index];
    const [x, y] = box ? [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2] : series.places[index];
    return { series, row, box, x, y, note: series.notes[index] };
  })).sort((a, b) => a.x - b.x || a.y - b.y);
  let live = marks, current = null;

  const boxPath = ([left, bottom, right, top]) => `M${left} ${bottom}H${right}V${top}H${left}Z`;
  const outline = (parent, { box, x, y }) =>
    box ? svgElement(parent, "path", { d: boxPath(box) }) : svgElement(parent, "circle", { cx: x, cy: y, r: 7 });
  const distance = (mark, { x, y }) => {
    if (!mark.box) return Math.hypot(mark.x - x, mark.y - y);
    return (x - mark.box[0]) * (x - mark.box[2]) <= 0 && (y - mark.box[1]) * (y - mark.box[3]) <= 0 ? REACH / 2 : Infinity;
  };

  const point = (mark) => {
    current = mark;
    cursor.replaceChildren();
    tip.hidden = !mark;
    if (!mark) return;
    const around = outline(cursor, mark).getBoundingClientRect(), whole = figure.getBoundingClientRect();
    const hiddenUnder = new Set(live.filter((other) => other.x === mark.x && other.y === mark.y).map(({ row }) => row)).size - 1;
    const lines = [mark.note, ...table.describe(mark.row), hiddenUnder && `and ${hiddenUnder} more at this place`];
    tip.textContent = lines.filter(Boolean).join("\n");
    tip.style.left = `${Math.max(Math.min(around.left - whole.left, whole.width - tip.offsetWidth), 0)}px`;
    tip.style.top = `${Math.min(around.bottom, around.top + 40) - whole.top + 6}px`;
  };

  const nearest = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    let best = null, least = REACH;
    for (const mark of live) if (distance(mark, at) < least) [best, least] = [mark, distance(mark, at)];
    return best;
  };

  svg.onpointermove = (event) => point(nearest(event));
  svg.onpointerleave = (event) => event.pointerType === "mouse" && point(null);
  svg.onclick = (event) => {
    point(nearest(event));
    // A finger cannot hover, so its tap leaves the figure and its tip in sight.
    if (current?.row >= 0) table.select(current.row, event.pointerType !== "touch");
  };
  frame.onblur = () => point(null);
  frame.onkeydown = (event) => {
    const at = live.indexOf(current), last = live.length - 1;
    const next = { ArrowRight: Math.min(at + 1, last), ArrowLeft: Math.max(at - 1, 0), Home: 0, End: last }[event.key];
    if (event.target !== frame) return;
    if (live[next]) {
      frame.scrollLeft = (live[next].x / svg.viewBox.baseVal.width) * frame.scrollWidth - frame.clientWidth / 2;
      point(live[next]);
    } else if (event.key === "Enter" && current?.row >= 0) table.select(current.row, true);
    else if (event.key === "Escape") point(null);
    else return;
    event.preventDefault();
  };

  for (const { id, kernel } of data.keys) {
    const key = svg.getElementById(id);
    Object.assign(key, { role: "button", tabIndex: 0 });
    key.onclick = (event) => { event.stopPropagation(); table.toggle(kernel); };
    key.onkeydown = (event) => { if (event.key === "Enter" || event.key === " ") { event.preventDefault(); table.toggle(kernel); } };
  }

  // A filter dims each series whole, and the marks that pass are drawn again over it, as one element.
  const redraw = (series, passing) => {
    if (series.boxes) {
      const failing = series.boxes.filter((_, index) => !passing(series.rows[index]));
      return svgElement(copies, "path", { class: "veil", d: failing.map(boxPath).join("") });
    }
    const places = new Set(series.places.filter((_, index) => passing(series.rows[index])).map(String));
    const sample = svg.getElementById(series.id).querySelector("use");
    if (!sample || !places.size) return;
    const id = `${series.id}-marker`, url = `url(#${id})`;
    const copy = svgElement(copies, "marker", { id, overflow: "visible", markerUnits: "userSpaceOnUse" }).appendChild(sample.cloneNode());
    copy.removeAttribute("x");
    copy.removeAttribute("y");
    Object.assign(copy.style, { opacity: 1, fillOpacity: 1, strokeOpacity: 1, strokeWidth: 2 });
    const points = [...places].join(" ");
    svgElement(copies, "polyline", { points: `${points} 0,0`, fill: "none", "marker-start": url, "marker-mid": url });
  };

  // `kept` is the set of rows that pass the filter, or null if there is none.
  return (kept, hidden, selected) => {
    const passing = (row) => !kept || row < 0 || kept.has(row);
    live = marks.filter((mark) => passing(mark.row) && !hidden.has(mark.series.kernel) && mark.x > 0);
    copies.replaceChildren();
    rings.replaceChildren();
    for (const series of data.series) {
      const { classList } = svg.getElementById(series.id) ?? svgElement(copies, "g"), gone = hidden.has(series.kernel);
      const dimmed = !series.rows.every(passing);
      classList.toggle("gone", gone);
      classList.toggle("dimmed", dimmed && !series.boxes);
      if (dimmed && !gone) redraw(series, passing);
    }
    for (const { id, kernel } of data.keys) svg.getElementById(id).ariaPressed = String(!hidden.has(kernel));
    for (const mark of live) if (mark.row === selected && !mark.note) outline(rings, mark);
    if (!live.includes(current)) point(null);
  };
}
