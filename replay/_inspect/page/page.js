"use strict";
const PAGE_SIZE = 500;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
let matches = [];
let drawn = 0;

// Strings passed as children become text nodes: nothing from a transcript is parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function drawRow(row) {
  const arrow = element("span", "arrow", element("span", "label", row.label));
  if (row.latency !== null) arrow.append(element("span", "took", `${row.latency} ms`));
  arrow.append(element("span", "gist", row.summary));
  const summary = element(
    "summary", "", element("span", "line", row.line), element("span", "ms", `${row.ms.toFixed(1)} ms`),
    element("span", "lane", arrow));
  const details = element("details", `${row.sender} ${row.kind}`, summary);
  details.id = `line-${row.line}`;
  details.addEventListener("toggle", () => {
    details.append(element("pre", "", JSON.stringify(JSON.parse(row.payload), null, 2)));
  }, { once: true });
  for (const [event, on] of [["mouseenter", true], ["mouseleave", false]]) {
    details.addEventListener(event, () => byId(`line-${row.partner}`)?.classList.toggle("partner", on));
  }
  return details;
}

function drawMore() {
  byId("rows").append(...matches.slice(drawn, drawn + PAGE_SIZE).map(drawRow));
  drawn += PAGE_SIZE;
  byId("more").hidden = drawn >= matches.length;
}

function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  matches = data.rows.filter((row) => {
    row.text ??= `${row.label} ${row.summary} ${row.payload}`.toLowerCase();
    return words.every((word) => row.text.includes(word));
  });
  byId("count").textContent = `${matches.length} of ${data.rows.length}`;
  byId("rows").replaceChildren();
  drawn = 0;
  drawMore();
}

function drawLatency({ method, count, median, longest }) {
  const button = element("button", "", method);
  button.addEventListener("click", () => {
    byId("search").value = method;
    search();
  });
  const cells = [button, count, median.toFixed(1), longest.toFixed(1)];
  return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
}

document.title = byId("name").textContent = data.name;
byId("headline").textContent = data.headline;
byId("latencies").append(...data.latencies.map(drawLatency));
byId("search").addEventListener("input", search);
byId("more").addEventListener("click", drawMore);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
search();
