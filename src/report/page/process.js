// The statements and their source, which follows the diagram.

const statements = data.process.statements.map((statement, index) => ({ ...statement, index, children: [] }));
for (const statement of statements) statements[statement.parent]?.children.push(statement);
const lines = data.process.text.split(/\r\n|\r|\n/);

/** A statement, and those around it from the inside out. */
const lineage = (statement) => (statement ? [statement, ...lineage(statements[statement.parent])] : []);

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

/** Shows a statement in the diagram, and its lines, or some of them, in the source. */
function showStatement(statement, [first, last] = [statement.line, statement.last]) {
  document.querySelectorAll(".chosen").forEach((element) => element.classList.remove("chosen"));
  for (let line = first; line <= last; line++) byId(`L${line}`).classList.add("chosen");
  for (const outer of lineage(statement).slice(1)) outer.shape.open = true;
  statement.box.classList.add("chosen");
  reveal(byId("source"), byId(`L${first}`));
  reveal(byId("diagram"), statement.box);
}
