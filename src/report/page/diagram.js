// The diagram: blocks that nest as the process does, and arrows for the links of its flows.

/** In a process with more statements than this, only the blocks around the hottest few start open. */
const [LARGE, HOTTEST] = [60, 5];
const links = data.process.links.map(({ name, from, to }) => ({ name, from: statements[from], to: statements[to] }));

/** A condition as XPath, without the escapes of XML. */
function unescaped(expression) {
  const named = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
  return expression.replace(/<!\[CDATA\[(.*?)\]\]>|&(\w+);/gs, (all, raw, name) => raw ?? named[name] ?? all).trim();
}

/** Statements in columns: branches side by side, and handlers beside the body. */
function columnsOf(kind, children) {
  const columns = [];
  for (const child of children) {
    const last = columns.at(-1)?.at(-1);
    const follows = last && last.role === child.role && (last.kind === "condition" || (!child.role && kind !== "flow"));
    if (follows) columns.at(-1).push(child);
    else columns.push([child]);
  }
  const isHandler = ([first]) => /^(catch|on[AE])|Handler$/.test(first.role);
  return columns.sort((a, b) => isHandler(a) - isHandler(b));
}

/** A container's children in rows: the join condition, the body, then the transition conditions.
 * In a flow, a branch lies below those that link to it. */
function rowsOf(kind, children) {
  const branchOf = (statement) => lineage(statement).find((outer) => children.includes(outer));
  const edges = (kind === "flow" ? links : []).map(({ from, to }) => [branchOf(from), branchOf(to)]).filter(([from, to]) => from && to && from !== to);
  const above = (child) => edges.filter(([, to]) => to === child).map(([from]) => from);
  const depths = new Map();
  const depthOf = (child) => {
    if (!depths.has(child)) {
      // Two branches may link to each other, so the search needs an end.
      depths.set(child, -1);
      depths.set(child, { targets: -1, source: children.length }[child.role] ?? Math.max(0, ...above(child).map((from) => depthOf(from) + 1)));
    }
    return depths.get(child);
  };
  // Fewer links cross if a row follows the order of its sources.
  const placeOf = (child) => (above(child)[0] ?? child).index;
  return [...Map.groupBy(children, depthOf)].sort(([a], [b]) => a - b).map(([, row]) => row.sort((a, b) => placeOf(a) - placeOf(b)));
}

/** Draws each link from its source down to its target, or to the folded block that hides an end. */
function drawLinks(drawing, layer) {
  const origin = drawing.getBoundingClientRect();
  const scale = origin.width / drawing.offsetWidth;
  const shown = (end) => lineage(end).findLast((outer) => outer.shape.open === false) ?? end;
  const arrows = links.map(({ name, from, to }) => ({ name, from: shown(from), to: shown(to) })).filter(({ from, to }) => from !== to);
  const frame = (statement) => statement.shape.getBoundingClientRect();
  const point = (arrow, end, other, edge) => {
    const alike = arrows.filter((it) => it[end] === arrow[end]).sort((a, b) => frame(a[other]).left - frame(b[other]).left);
    const box = frame(arrow[end]);
    return [box.left - origin.left + box.width * (alike.indexOf(arrow) + 1) / (alike.length + 1), box[edge] - origin.top].map((length) => length / scale);
  };
  layer.replaceChildren(...arrows.map((arrow) => {
    const [[x, y], [toX, toY]] = [point(arrow, "from", "to", "bottom"), point(arrow, "to", "from", "top")];
    const [path, title] = ["path", "title"].map((tag) => document.createElementNS(layer.namespaceURI, tag));
    // It leaves its row straight down, so as to cross no neighbour.
    const rowEnd = (arrow.from.shape.closest(".linked > .columns")?.getBoundingClientRect().bottom - origin.top) / scale;
    const turn = rowEnd < toY ? rowEnd : y;
    path.setAttribute("d", `M${x} ${y} V${turn} C${x} ${turn + 30} ${toX} ${toY - 36} ${toX} ${toY - 6} V${toY} m-4 -7 l4 7 l4 -7`);
    title.textContent = `link ${arrow.name}`;
    path.append(title);
    return path;
  }));
}

/** Draws the process. `weigh` gives a statement's heat from 0 to 1, and its badge if it has one. */
function drawDiagram(weigh) {
  const column = (members) => make("div.column", !members[0].kind.endsWith("Condition") && members[0].role && make("span.role", members[0].role), members.map(draw));
  const body = (kind, children) => make(kind === "flow" ? "div.rows.linked" : "div.rows",
    rowsOf(kind, children).map((row) => make("div.columns", columnsOf(kind, row).map(column))));
  const hottest = statements.toSorted((a, b) => weigh(b).heat - weigh(a).heat).slice(0, HOTTEST);

  function draw(statement) {
    const { heat, badge } = weigh(statement);
    const label = statement.expression ? make("code", unescaped(statement.expression)) : statement.name;
    const choose = () => showStatement(statement);
    statement.box = heated(make(statement.expression ? "button.box.condition" : "button.box",
      { title: `${statement.kind} ${statement.name}, line ${statement.line}`, onclick: choose },
      make("span", statement.kind !== "condition" && make("small", statement.kind), " ", label), badge && make("b", badge)), heat);
    const inner = body(statement.kind, statement.children);
    const inside = statement.children.flatMap((child) => [child, ...child.inside]);
    const open = statements.length <= LARGE || inside.some((other) => hottest.includes(other));
    const folded = heated(make("span.folded", `${inside.length} inside`), inside.reduce((most, other) => Math.max(most, weigh(other).heat), 0));
    statement.inside = inside;
    statement.shape = inside.length === 0 ? statement.box : make("details.block", { open }, make("summary", statement.box, folded), inner);
    return statement.shape;
  }

  const [pane, zoom, drawing] = [byId("diagram"), byId("zoom"), byId("drawing")];
  drawing.prepend(body("process", statements.filter((statement) => statement.parent === null)));
  zoom.oninput = () => (drawing.style.zoom = zoom.value);
  zoom.value = Math.max(0.65, Math.min(1, (pane.clientWidth - 64) / drawing.offsetWidth));
  zoom.oninput();
  byId("unfold").onclick = () => pane.querySelectorAll("details").forEach((block) => (block.open = true));
  // Many blocks may open at once, and the links are drawn once for them all.
  let redrawing;
  pane.addEventListener("toggle", () => {
    cancelAnimationFrame(redrawing);
    redrawing = requestAnimationFrame(() => drawLinks(drawing, byId("links")));
  }, true);
  drawLinks(drawing, byId("links"));
}
