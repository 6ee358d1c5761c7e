"use strict";

// What the pages are made of. Text from the run reaches them only as text nodes. Times are nanoseconds.

const PALETTE = ["#3b7dd8", "#e8873a", "#3fa66b", "#c9524e", "#8e6bc9", "#2fa7b3", "#c9a227", "#d070a8", "#7a8a3a", "#8a6b56"];
const GREY = "#5b6675";
const MOST_ROWS = 200;

const byId = (id) => document.getElementById(id);
const raw = JSON.parse(byId("run").textContent);
const texts = raw.about.texts;

// `finest` is the smallest difference that the text must show.
function duration(nanos, finest = nanos / 100) {
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["µs", 1e3]].find(([, size]) => nanos >= size) ?? ["ns", 1];
  const digits = size === 1 && finest >= 0.1 ? 0 : Math.max(0, Math.ceil(Math.log10(size / finest) - 1e-9));
  return `${(nanos / size).toFixed(digits)} ${unit}`;
}

const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// With three digits, as in "12.3 MB".
function quantity(number, unit) {
  const prefixes = [["P", 1e15], ["T", 1e12], ["G", 1e9], ["M", 1e6], ["k", 1e3]];
  const [prefix, size] = prefixes.find(([, size]) => number >= size) ?? ["", 1];
  return `${Number((number / size).toPrecision(3))} ${prefix}${unit}`;
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function table(headings, items, cellsOf) {
  const row = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  const rows = items.slice(0, MOST_ROWS).map((item) => row("td", cellsOf(item)));
  if (items.length > MOST_ROWS) rows.push(row("td", [`and ${items.length - MOST_ROWS} more`]));
  return element("table", row("th", headings), ...rows);
}

function share(part, whole, colour) {
  const bar = element("span");
  bar.className = "bar";
  bar.style.width = `${whole ? Math.max(2, (60 * part) / whole) : 2}px`;
  bar.style.background = colour;
  return element("span", bar, percent(part, whole));
}

function linkButton(text, action) {
  const button = element("button", text);
  button.className = "link";
  button.onclick = action;
  return button;
}

// The tasks and the time of the slices, for each key of their tasks, in the order of the tasks.
function timesBy(lanes, keysOf) {
  const groups = new Map();
  for (const { task, begin, end } of lanes.flatMap((lane) => lane.slices)) {
    for (const key of keysOf(task)) {
      if (!groups.has(key)) groups.set(key, { key, tasks: new Set(), first: task.id, nanos: 0 });
      const group = groups.get(key);
      group.tasks.add(task.id);
      group.first = Math.min(group.first, task.id);
      group.nanos += end - begin;
    }
  }
  return [...groups.values()].sort((a, b) => a.first - b.first || a.key.length - b.key.length);
}

const busyNanos = (lanes) => lanes.reduce((sum, lane) => sum + lane.nanos, 0);

function timeTable(heading, groups, lanes) {
  const busy = busyNanos(lanes);
  return table([heading, "Tasks", "Total", "Share"], groups, (group) => [
    group.key,
    group.tasks.size,
    duration(group.nanos),
    share(group.nanos, busy, GREY),
  ]);
}

// A label counts the tasks of those within it. Where many differ only in their numbers, their sums come first.
function fillLabels(section, lanes) {
  const withOuter = (label) => label.split("/").map((_, depth, parts) => parts.slice(0, depth + 1).join("/"));
  const labels = timesBy(lanes, (task) => (task.label ? withOuter(task.label) : []));
  const pattern = (label) => label.replace(/\d+/g, "*");
  const sums = timesBy(lanes, (task) => withOuter(pattern(task.label)).filter((key) => key.includes("*")));
  const numbered = labels.filter((group) => pattern(group.key) !== group.key);
  section.hidden = labels.length === 0;
  section.lastElementChild.append(timeTable("Label", numbered.length > sums.length ? [...sums, ...labels] : labels, lanes));
}
