// What both reports share. Users' text enters the page only as text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

/** Makes an element from "tag.class.class", its children, and objects of properties. */
function make(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const part of parts.flat(Infinity)) {
    if (part === null || part === undefined || part === false) continue;
    if (part.constructor === Object) Object.assign(element, part);
    else element.append(part);
  }
  return element;
}

/** Shades an element, from 0 to 1. */
function heated(element, heat) {
  element.style.setProperty("--heat", heat);
  return element;
}

/** The text, with the stretch in which it differs from the other marked. */
function marked(text, other) {
  let [start, end] = [0, 0];
  const shorter = Math.min(text.length, other.length);
  while (start < shorter && text[start] === other[start]) start++;
  while (end < shorter - start && text.at(-1 - end) === other.at(-1 - end)) end++;
  let stop = text.length - end;
  while (start > 0 && /\w\w/.test(text.slice(start - 1, start + 1))) start--;
  while (stop > 0 && /\w\w/.test(text.slice(stop - 1, stop + 1))) stop++;
  return [text.slice(0, start), make("mark", text.slice(start, stop)), text.slice(stop)];
}

/** A sentence, with what it quotes in backticks as code. */
const prose = (text) => text.split(/`([^`]*)`/).map((piece, at) => (at % 2 ? make("code", piece) : piece));

function diffView(lines) {
  const kinds = { "-": "removed", "+": "added", "@": "gap", " ": "same" };
  return make("pre.diff", lines.map((line, at) => {
    const [sign, text] = [line[0], line.slice(1)];
    const twin = { "-": lines[at + 1], "+": lines[at - 1] }[sign];
    const isPaired = twin && twin[0] === (sign === "-" ? "+" : "-");
    return make(`div.${kinds[sign]}`, sign === "@" ? "" : `${sign} `, isPaired ? marked(text, twin.slice(1)) : text);
  }));
}

/** A failure in words, over its runs side by side. A row whose values differ is shaded. */
function failureView(text) {
  const [headline, ...rows] = text.split("\n");
  const differs = (row) => /^ +(in|out)put /.test(row) && new Set(row.trim().split(/ {2,}/).slice(2)).size > 1;
  return [make("p", prose(headline)), rows.length > 0 && make("pre.group", rows.map((row) => make(differs(row) ? "div.differs" : "div", row)))];
}

/** A table that holds a page of rows at a time, so that it is quick however long the list is. */
function pagedList(noun, total, cells, open) {
  const PAGE = 100;
  const [rows, more] = [byId("rows"), byId("more")];
  let items = [];
  const extend = () => {
    for (const item of items.slice(rows.children.length, rows.children.length + PAGE)) {
      rows.append(make("tr", { tabIndex: 0, onclick: () => open(item) }, cells(item)));
    }
    more.hidden = rows.children.length === items.length;
  };
  more.onclick = extend;
  new IntersectionObserver(([end]) => end.isIntersecting && extend()).observe(more);
  return (chosen) => {
    items = chosen;
    rows.replaceChildren();
    byId("shown").textContent = `${items.length} of ${total} ${noun}`;
    extend();
  };
}

/** Whether the text holds every word in the search box. */
function searcher() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const focused = document.activeElement;
  const row = focused.closest("#rows tr");
  const leavesSearch = focused.id === "search" && ["Enter", "ArrowDown"].includes(event.key);
  if (focused.matches("input, select") && !leavesSearch) return;
  if (event.key === "/") byId("search").focus();
  else if (row && event.key === "Enter") row.click();
  else if (row && ["k", "ArrowUp"].includes(event.key)) row.previousElementSibling?.focus();
  else if (row && ["j", "ArrowDown"].includes(event.key)) row.nextElementSibling?.focus();
  else if (leavesSearch || ["j", "k"].includes(event.key)) byId("rows").firstElementChild?.focus();
  else return;
  event.preventDefault();
});
