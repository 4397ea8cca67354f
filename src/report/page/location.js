// The report of `locate`.

/** Statements up to this rank get a badge. */
const TOP = 10;
const covered = data.ranking.filter((suspect) => suspect.failed > 0);
const heatOf = (suspect) => (suspect?.failed > 0 ? 1 / Math.sqrt(suspect.rank / covered[0].rank) : 0) ** 1.5;
const badgeOf = (suspect) => suspect?.failed > 0 && suspect.rank <= Math.max(TOP, covered[0].rank) && `#${suspect.rank}`;

const showSuspect = (suspect) => showStatement(statements[suspect.statement], suspect.lines);

const fillList = pagedList("statements", data.ranking.length, (suspect) => [
  heated(make("td.number.cell", suspect.rank), heatOf(suspect)),
  make("td", make("span.muted", suspect.kind), " ", suspect.name, suspect.copy_line && make("span.muted", ", one copy")),
  make("td.number", suspect.copy_line ?? suspect.line),
  make("td.number", suspect.score.toFixed(3)),
  make("td.number", `${suspect.failed} of ${data.failed}`),
  make("td.number", `${suspect.passed} of ${data.passed}`),
  make("td.why", prose(suspect.evidence.join("; "))),
], (suspect) => {
  byId("process").scrollIntoView();
  showSuspect(suspect);
});

function applyFilters() {
  const isFound = searcher();
  const suspects = byId("covered").checked ? covered : data.ranking;
  fillList(suspects.filter((suspect) => isFound([suspect.kind, suspect.name, ...suspect.evidence].join(" "))));
}

byId("search").oninput = byId("covered").onchange = applyFilters;
applyFilters();
byId("examples")?.after(...data.examples.map((example) => make("section.card.failure", failureView(example))));
byId("repairs")?.after(...data.repairs.map((repair) => make("section.card.repair", make("h3", repair.id), diffView(repair.diff))));

// Where several share a key, the most suspicious comes last and wins.
const suspectBy = (key) => new Map(data.ranking.toReversed().map((suspect) => [key(suspect), suspect]));
const [suspectAt, suspectOn] = [suspectBy(({ statement }) => statement), suspectBy(({ line, copy_line }) => copy_line ?? line)];
drawDiagram(({ index }) => ({ heat: heatOf(suspectAt.get(index)), badge: badgeOf(suspectAt.get(index)) }));
drawSource((line) => {
  const badge = badgeOf(suspectOn.get(line));
  return { heat: heatOf(suspectOn.get(line)) / 2, notes: badge && make("span.tag.alive", badge) };
});
if (covered.length > 0) showSuspect(covered[0]);
