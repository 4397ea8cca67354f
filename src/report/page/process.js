// The diagram and the source, which follow each other.

const statements = data.process.statements.map((statement, index) => ({ ...statement, index, children: [] }));
for (const statement of statements) statements[statement.parent]?.children.push(statement);
const lines = data.process.text.split(/\r\n|\r|\n/);

/** In a process with more statements than this, only the blocks around the hottest few start open. */
const [LARGE, HOTTEST] = [60, 5];

/** A condition as XPath, without the escapes of XML. */
function unescaped(expression) {
  const named = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
  return expression.replace(/<!\[CDATA\[(.*?)\]\]>|&(\w+);/gs, (all, raw, name) => raw ?? named[name] ?? all).trim();
}

/** A container's children in columns: branches side by side, and handlers beside the body. */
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

/** Draws the process. `weigh` gives a statement's heat from 0 to 1, and its badge if it has one. */
function drawDiagram(weigh) {
  const body = (kind, children) => make("div.columns", columnsOf(kind, children).map((column) =>
    make("div.column", column[0].role && make("span.role", column[0].role), column.map(draw))));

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
    statement.inside = inside;
    if (statement.children.length === 0) return statement.box;
    const open = statements.length <= LARGE || inside.some((other) => hottest.includes(other));
    const folded = heated(make("span.folded", `${inside.length} inside`), inside.reduce((most, other) => Math.max(most, weigh(other).heat), 0));
    return make("details.block", { open }, make("summary", statement.box, folded), inner);
  }

  const [pane, zoom] = [byId("diagram"), byId("zoom")];
  const drawing = body("process", statements.filter((statement) => statement.parent === null));
  pane.append(drawing);
  zoom.oninput = () => (drawing.style.zoom = zoom.value);
  zoom.value = Math.max(0.7, Math.min(1, (pane.clientWidth - 64) / drawing.offsetWidth));
  zoom.oninput();
  byId("unfold").onclick = () => pane.querySelectorAll("details").forEach((block) => (block.open = true));
}

/** Lists the source. `annotate` gives a line's heat, and what to put at its end. */
function drawSource(annotate) {
  const CHUNK = 100;
  for (let first = 0; first < lines.length; first += CHUNK) {
    byId("source").append(make("div.chunk", lines.slice(first, first + CHUNK).map((text, at) => {
      const number = first + at + 1;
      const { heat, notes } = annotate(number);
      const indent = text.match(/^\s*/)[0].replaceAll("\t", "  ").length;
      const pieces = text.trimStart().split(/(<\/?[\w:.-]+|"[^"]*")/);
      const code = pieces.map((piece, at) => (at % 2 ? make(piece[0] === "<" ? "span.name" : "span.value", piece) : piece));
      return heated(make("div.line", { id: `L${number}` }, make("span.gutter", number), make("code", { style: `padding-left: min(${indent + 5}ch, 50%)` }, code, notes)), heat);
    })));
  }
}

/** Scrolls a pane, and not the page, so that the element is a third of the way down. */
function reveal(pane, element) {
  const [outer, inner] = [pane.getBoundingClientRect(), element.getBoundingClientRect()];
  pane.scrollBy(inner.left + inner.width / 2 - outer.left - outer.width / 2, inner.top - outer.top - outer.height / 3);
}

function showStatement(statement) {
  document.querySelectorAll(".chosen").forEach((element) => element.classList.remove("chosen"));
  for (let line = statement.line; line <= statement.last; line++) byId(`L${line}`).classList.add("chosen");
  for (let outer = statements[statement.parent]; outer; outer = statements[outer.parent]) outer.box.closest("details").open = true;
  statement.box.classList.add("chosen");
  reveal(byId("source"), byId(`L${statement.line}`));
  reveal(byId("diagram"), statement.box);
}
