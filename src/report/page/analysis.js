// The report of `analyze`.

const STATUSES = ["alive", "equivalent", "killed", "erroneous"];
const OUTLOOKS = ["a test exists", "undecided", "equivalent"];
const operators = [...new Set(data.mutants.map((mutant) => mutant.operator))];
const mutants = data.mutants.toSorted((a, b) =>
  STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status)
  || OUTLOOKS.indexOf(a.outlook) - OUTLOOKS.indexOf(b.outlook)
  || a.line - b.line);
const isAlive = (mutant) => mutant.status === "alive";
const statusTag = (mutant) => make(`span.tag.${mutant.status}`, mutant.status);

/** Each filter's choices, and the choices that a mutant answers to. */
const filters = {
  status: [STATUSES, (mutant) => [mutant.status]],
  outlook: [OUTLOOKS, (mutant) => [mutant.outlook]],
  operator: [operators, (mutant) => [mutant.operator]],
  relation: [data.relations, (mutant) => [...mutant.violates, ...mutant.breaks]],
};

let listed = mutants;
const fillList = pagedList("mutants", mutants.length, (mutant) => {
  const [original, replacement] = mutant.change;
  return [
    make("td.id", mutant.id),
    make("td", statusTag(mutant), isAlive(mutant) && make("small", mutant.outlook)),
    make("td.number", mutant.line),
    make("td.change", make("code.removed", marked(original, replacement)), make("code.added", marked(replacement, original))),
    make("td.why", make("div", prose(mutant.reason))),
  ];
}, (mutant) => openMutant(mutant, listed));

function applyFilters() {
  const isFound = searcher();
  const chosen = Object.entries(filters).map(([id, [, of]]) => [byId(id).value, of]).filter(([value]) => value);
  listed = mutants.filter((mutant) => chosen.every(([value, of]) => of(mutant).includes(value))
    && isFound([mutant.id, ...mutant.change, mutant.reason, statements[mutant.statement]?.name].join(" ")));
  fillList(listed);
}

function filterBy(choices) {
  for (const id of ["search", ...Object.keys(filters)]) byId(id).value = choices[id] ?? "";
  applyFilters();
  byId("mutants").scrollIntoView();
}

/** Shows one mutant of a list, whose others are a key press away. */
function openMutant(mutant, among) {
  const section = (title, ...content) => [make("h3", title), content];
  const fact = (name, value) => value && [make("dt", name), make("dd", value)];
  const statement = statements[mutant.statement];
  const goThere = () => {
    byId("mutant").close();
    byId("process").scrollIntoView();
    showStatement(statement);
  };
  const [was, is] = mutant.difference?.map((index) => data.texts[index]) ?? [];
  byId("details").replaceChildren(make("div",
    make("h2", mutant.id, " ", statusTag(mutant), make("small", isAlive(mutant) && mutant.outlook)),
    make("p", prose(mutant.reason)),
    make("dl",
      fact("Where", statement ? make("button.link", { onclick: goThere }, `${statement.kind} ${statement.name}, line ${mutant.line}`) : `line ${mutant.line}`),
      fact("Detected by", ["output", "assertions", "relations"].filter((oracle) => mutant.detected[oracle]).join(", ")),
      fact("Violates", mutant.violates.join(", ")),
      fact("Breaks", mutant.breaks.join(", ")),
      fact("Rank of the fault", mutant.rank),
      fact("In the matrix", mutant.standing)),
    diffView(mutant.diff),
    mutant.witness && section("An input that kills it", make("pre", mutant.witness)),
    mutant.difference && section("The first message that differs", make("div.pair",
      make("div", make("small", "original"), make("pre.removed", marked(was, is))),
      make("div", make("small", "mutant"), make("pre.added", marked(is, was))))),
    mutant.group !== null && section("Its first failing group", failureView(data.texts[mutant.group]))));
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    const neighbour = among[among.indexOf(mutant) + step];
    Object.assign(byId(id), { ariaDisabled: !neighbour, onclick: () => neighbour && openMutant(neighbour, among) });
  }
  if (!byId("mutant").open) byId("mutant").showModal();
}

/** Adds a column for each operator to the table of relations. */
function drawHeatMap(table) {
  const scored = mutants.filter((mutant) => ["killed", "alive"].includes(mutant.status));
  const byOperator = Map.groupBy(scored, (mutant) => mutant.operator);
  for (const operator of operators.filter((operator) => byOperator.has(operator))) {
    table.tHead.rows[0].append(make("th.cell", operator));
    const all = byOperator.get(operator);
    data.relations.forEach((relation, row) => {
      const count = all.filter((mutant) => filters.relation[1](mutant).includes(relation)).length;
      const title = `${relation} detects ${count} of ${all.length} ${operator} mutants`;
      const cell = make("button", { title, onclick: () => filterBy({ operator, relation }) }, Math.floor(100 * count / all.length) || "<1");
      table.tBodies[0].rows[row].append(heated(make("td.cell", count ? cell : "·"), count / all.length));
    });
  }
}

/** A line's mutants: one button for each status, which opens the first and leads to the rest. */
function mutantButtons(here) {
  return [...Map.groupBy(here, (mutant) => mutant.status)].map(([status, alike]) =>
    make(`button.tag.${status}`, { onclick: () => openMutant(alike[0], here) }, `${alike.length} ${status}`));
}

for (const [id, [choices, of]] of Object.entries(filters)) {
  const counts = Map.groupBy(mutants.flatMap((mutant) => [...new Set(of(mutant))]), (choice) => choice);
  byId(id).append(...choices.map((choice) => new Option(`${choice} (${counts.get(choice)?.length ?? 0})`, choice)));
  byId(id).onchange = applyFilters;
}
byId("search").oninput = applyFilters;
byId("clear").onclick = () => filterBy({});
for (const button of document.querySelectorAll("[data-status]")) {
  button.onclick = () => filterBy({ status: button.dataset.status });
}
byId("mutant").onclick = (event) => event.target === byId("mutant") && byId("mutant").close();
byId("mutant").onkeydown = (event) => {
  byId({ j: "next", ArrowRight: "next", k: "previous", ArrowLeft: "previous" }[event.key])?.click();
};
applyFilters();
if (byId("heat")) drawHeatMap(byId("heat"));

const survivorsAt = Map.groupBy(mutants.filter(isAlive), (mutant) => mutant.statement);
const mostSurvivors = Math.max(1, ...[...survivorsAt.values()].map((alike) => alike.length));
const mutantsOn = Map.groupBy(mutants, (mutant) => mutant.line);
drawDiagram((statement) => {
  const count = survivorsAt.get(statement.index)?.length ?? 0;
  return { heat: count && 0.25 + 0.75 * count / mostSurvivors, badge: count || null };
});
drawSource((line) => {
  const here = mutantsOn.get(line) ?? [];
  return { heat: here.some(isAlive) ? 0.25 : 0, notes: mutantButtons(here) };
});
const worst = statements.find((statement) => survivorsAt.get(statement.index)?.length === mostSurvivors);
if (worst) showStatement(worst);
