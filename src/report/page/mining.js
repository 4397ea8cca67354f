// The report of `mine`.

const [BOX_WIDTH, BOX_HEIGHT, COLUMN, ROW] = [170, 34, 200, 72];
/** A graph with more steps than this shows only the commonest. */
const MAX_STEPS = 1000;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Puts each activity in a row below all that lead to it, loops aside. */
function layOut(steps) {
  const nodes = new Map();
  const node = (key, name) => nodes.get(key) ?? nodes.set(key, { name, count: 0, next: [], row: 0 }).get(key);
  const [start, end] = [node(0, "start"), node(1, "end")];
  const edges = steps.map(({ from, to, count }) =>
    ({ from: from === null ? start : node(from, from), to: to === null ? end : node(to, to), count }));
  for (const { from, to, count } of edges) {
    from.next.push(to);
    to.count += count;
  }
  start.count = end.count;
  const [order, seen] = [[], new Set()];
  const visit = (at) => {
    if (seen.has(at)) return;
    seen.add(at);
    at.next.forEach(visit);
    order.unshift(at);
  };
  nodes.forEach(visit);
  const rows = [];
  order.forEach((at, place) => (at.place = place));
  for (const at of order) {
    (rows[at.row] ??= []).push(at);
    for (const next of at.next) if (next.place > at.place) next.row = Math.max(next.row, at.row + 1);
  }
  rows.forEach((row) => row.forEach((at, column) =>
    Object.assign(at, { x: (column - (row.length - 1) / 2) * COLUMN, y: at.row * ROW })));
  return { nodes: order, edges };
}

/** A step to the next row is straight. A longer one bends to the right, and one back to the left. */
function drawStep({ from, to, count }, most) {
  const span = to.row - from.row;
  const side = span === 1 ? 0 : span > 1 ? 1 : -1;
  const [x1, x2] = [from.x, to.x].map((x) => x + (side * BOX_WIDTH) / 2);
  const lift = side === 0 ? BOX_HEIGHT / 2 : 8;
  const [y1, y2] = [from.y + lift, to.y - lift];
  const bend = side * (50 + 24 * Math.sqrt(Math.abs(span)));
  const [x, y] = [(x1 + x2) / 2 + 0.75 * bend, (y1 + y2) / 2];
  const course = side === 0 ? `L${x2},${y2}` : `C${x1 + bend},${y1} ${x2 + bend},${y2} ${x2},${y2}`;
  return shape("g", {},
    shape("path", { d: `M${x1},${y1} ${course}`, fill: "none", stroke: "#8b94a1", "stroke-width": 1 + (3 * count) / most, "marker-end": "url(#arrow)" }),
    shape("text", { x: x + 6, y: y + 4, "font-size": 11, fill: "#005a8e", stroke: "#fff", "stroke-width": 3, "paint-order": "stroke" }, count));
}

function drawFlow(steps) {
  const { nodes, edges } = layOut(steps.slice(0, MAX_STEPS));
  const box = ({ name, count, x, y }) => shape("g", { "text-anchor": "middle", transform: `translate(${x},${y})` },
    shape("title", {}, name),
    shape("rect", { x: -BOX_WIDTH / 2, y: -BOX_HEIGHT / 2, width: BOX_WIDTH, height: BOX_HEIGHT, rx: 6, fill: "#f5f6f8", stroke: "#aab1bc" }),
    shape("text", { y: -2, "font-size": 12 }, name.length > 24 ? `${name.slice(0, 23)}…` : name),
    shape("text", { y: 12, "font-size": 10, fill: "#5b6472" }, count));
  const arrow = shape("marker", { id: "arrow", refX: 8, refY: 4, markerWidth: 9, markerHeight: 8, orient: "auto", markerUnits: "userSpaceOnUse" },
    shape("path", { d: "M0,0 L9,4 L0,8", fill: "#5b6472" }));
  const graph = shape("svg", { role: "img", "aria-label": "Flow", style: "display: block; margin: auto" },
    arrow, ...edges.map((edge) => drawStep(edge, steps[0].count)), ...nodes.map(box));
  byId("graph").append(graph);
  const { x, y, width, height } = graph.getBBox();
  const frame = { viewBox: `${x - 12} ${y - 12} ${width + 24} ${height + 24}`, width: width + 24, height: height + 24 };
  for (const [name, value] of Object.entries(frame)) graph.setAttribute(name, value);
}

const fillList = pagedList("invariants", data.invariants.length, (invariant) => [
  make("td.id", invariant.at),
  make("td", make("code", invariant.text)),
  make("td.number", invariant.support),
  make("td.number", invariant.broken_by),
], (invariant) => {
  byId("process").scrollIntoView();
  showStatement(statements.find((statement) => statement.line === invariant.line));
});

function applyFilter() {
  const isFound = searcher();
  fillList(data.invariants.filter((invariant) => isFound(`${invariant.at} ${invariant.text}`)));
}

drawFlow(data.steps);
if (statements.length === 0) {
  // A log has no process.
  document.querySelectorAll(".own, #process, .pair").forEach((element) => (element.style.display = "none"));
} else {
  const byLine = Map.groupBy(data.invariants, (invariant) => invariant.line);
  const countAt = (line) => byLine.get(line)?.length ?? 0;
  const heatAt = (line) => countAt(line) / (countAt(line) + 8);
  drawDiagram(({ line, expression }) => (expression ? { heat: 0 } : { heat: heatAt(line), badge: countAt(line) || null }));
  drawSource((line) => ({ heat: heatAt(line) }));
  byId("search").oninput = applyFilter;
  applyFilter();
}
