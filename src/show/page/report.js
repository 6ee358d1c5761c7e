"use strict";

// Text from the run reaches the page only as text nodes. Times are nanoseconds from the start of the run.

const PALETTE = ["#3b7dd8", "#e8873a", "#3fa66b", "#c9524e", "#8e6bc9", "#2fa7b3", "#c9a227", "#d070a8", "#7a8a3a", "#8a6b56"];
const LABEL_WIDTH = 84;
const AXIS_HEIGHT = 22;
const MOST_ROWS = 200;

const byId = (id) => document.getElementById(id);

function readRun() {
  const raw = JSON.parse(byId("run").textContent);
  const texts = raw.about.texts;
  const kernels = new Map();
  const tasks = raw.tasks.map(([name, site, submitted, waits], id) => {
    if (!kernels.has(name)) kernels.set(name, { name: texts[name], calls: 0, nanos: 0 });
    const kernel = kernels.get(name);
    kernel.calls += 1;
    return { id, kernel, site: texts[site], submitted, waits, first: null, last: null, critical: false };
  });
  const lanes = raw.about.cores.map((name) => ({ name, slices: [], nanos: 0 }));
  for (const [id, core, begin, end] of raw.slices) {
    const task = tasks[id];
    const slice = { task, lane: lanes[core], begin, end };
    slice.lane.slices.push(slice);
    slice.lane.nanos += end - begin;
    task.kernel.nanos += end - begin;
    if (!task.first || begin < task.first.begin) task.first = slice;
    if (!task.last || end > task.last.end) task.last = slice;
  }
  for (const lane of lanes) lane.slices.sort((a, b) => a.begin - b.begin);
  for (const id of raw.about.criticalPath) tasks[id].critical = true;
  const ranked = [...kernels.values()].sort((a, b) => b.nanos - a.nanos);
  ranked.forEach((kernel, rank) => (kernel.colour = PALETTE[rank % PALETTE.length]));
  return { ...raw.about, nanos: Math.max(raw.about.nanos, 1), tasks, lanes, kernels: ranked };
}

const run = readRun();

// `finest` is the smallest difference that the text must show.
function duration(nanos, finest = nanos / 100) {
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["µs", 1e3]].find(([, size]) => nanos >= size) ?? ["ns", 1];
  const digits = size === 1 ? 0 : Math.max(0, Math.ceil(Math.log10(size / finest) - 1e-9));
  return `${(nanos / size).toFixed(digits)} ${unit}`;
}

const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
const length = (task) => task.last.end - task.first.begin;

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

function link(task) {
  const button = element("button", `task ${task.id} (${task.kernel.name})`);
  button.className = "link";
  button.onclick = () => reveal(task);
  return button;
}

// The timeline.

const canvas = byId("timeline");
const laneHeight = Math.max(11, Math.min(40, Math.floor(420 / Math.max(1, run.lanes.length))));
const view = { begin: 0, nanos: run.nanos, selected: null };

const plotWidth = () => Math.max(1, canvas.clientWidth - LABEL_WIDTH);
const xOf = (time) => LABEL_WIDTH + ((time - view.begin) / view.nanos) * plotWidth();
const timeAt = (x) => view.begin + ((x - LABEL_WIDTH) / plotWidth()) * view.nanos;
const topOf = (lane) => AXIS_HEIGHT + run.lanes.indexOf(lane) * laneHeight;

function firstEndingAfter(slices, time) {
  let low = 0;
  let high = slices.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (slices[middle].end <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

function drawAxis(pen, height) {
  const rough = (view.nanos * 110) / plotWidth();
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * decade).find((size) => size >= rough);
  for (let tick = Math.ceil(view.begin / step) * step; tick < view.begin + view.nanos; tick += step) {
    pen.fillStyle = "#e2e6ec";
    pen.fillRect(xOf(tick), 0, 1, height);
    pen.fillStyle = "#5b6675";
    pen.fillText(duration(tick, step), xOf(tick) + 4, AXIS_HEIGHT / 2);
  }
}

// At most one slice is drawn for each pixel, so the time does not grow with the run.
function drawLane(pen, lane) {
  const top = topOf(lane);
  const marksPath = byId("only-critical").checked;
  const [rightEdge, pixel] = [canvas.clientWidth, view.nanos / plotWidth()];
  let index = firstEndingAfter(lane.slices, view.begin);
  while (index < lane.slices.length && lane.slices[index].begin < view.begin + view.nanos) {
    const slice = lane.slices[index];
    const left = Math.max(LABEL_WIDTH, xOf(slice.begin));
    const width = Math.min(rightEdge, xOf(slice.end)) - left;
    const name = slice.task.kernel.name;
    pen.fillStyle = marksPath && !slice.task.critical ? "#d5dae1" : slice.task.kernel.colour;
    pen.fillRect(left, top + 1, width > 4 ? width - 1 : Math.max(1, width), laneHeight - 2);
    pen.fillStyle = "white";
    if (width > 24 && pen.measureText(name).width + 8 < width) pen.fillText(name, left + 4, top + laneHeight / 2);
    index = Math.max(index + 1, firstEndingAfter(lane.slices, slice.begin + pixel));
  }
}

function drawSelection(pen, task) {
  const middleOf = (slice) => topOf(slice.lane) + laneHeight / 2;
  pen.strokeStyle = pen.fillStyle = "#111";
  pen.lineWidth = 1.5;
  for (const { from } of waitsOf(task).slice(0, MOST_ROWS)) {
    if (!from.last) continue;
    pen.beginPath();
    pen.arc(xOf(from.last.end), middleOf(from.last), 2.5, 0, 2 * Math.PI);
    pen.fill();
    pen.lineTo(xOf(task.first.begin), middleOf(task.first));
    pen.stroke();
  }
  const left = xOf(task.first.begin);
  pen.lineWidth = 2;
  pen.strokeRect(left, topOf(task.first.lane), Math.max(2, xOf(task.first.end) - left), laneHeight);
}

function draw() {
  const height = AXIS_HEIGHT + run.lanes.length * laneHeight + 2;
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `${Math.min(12, laneHeight - 1)}px system-ui, sans-serif`;
  pen.textBaseline = "middle";
  drawAxis(pen, height);
  for (const lane of run.lanes) drawLane(pen, lane);
  if (view.selected?.first) drawSelection(pen, view.selected);
  pen.clearRect(0, 0, LABEL_WIDTH - 1, height);
  pen.fillStyle = "#1c2430";
  for (const lane of run.lanes) pen.fillText(lane.name, 0, topOf(lane) + laneHeight / 2);
}

function show(begin, nanos) {
  view.nanos = Math.min(run.nanos, Math.max(200, nanos));
  view.begin = Math.min(run.nanos - view.nanos, Math.max(0, begin));
  draw();
}

function taskAt(x, y) {
  const slices = run.lanes[Math.floor((y - AXIS_HEIGHT) / laneHeight)]?.slices ?? [];
  const exact = slices[firstEndingAfter(slices, timeAt(x))];
  if (exact && exact.begin <= timeAt(x)) return exact.task;
  const near = slices[firstEndingAfter(slices, timeAt(x - 3))];
  return near && near.begin <= timeAt(x + 3) ? near.task : null;
}

// Why a task waited.

// The one that ended last comes first. `group` counts the tasks that this one stands for.
function waitsOf(task) {
  const waits = task.waits.map(([from, reason, tensor, region, group]) => ({
    from: run.tasks[from],
    reason: run.texts[reason],
    place: `${run.texts[tensor]} ${run.texts[region]}`.trim(),
    group,
  }));
  const end = (wait) => wait.from.last?.end ?? Number.MAX_VALUE;
  return waits.sort((a, b) => end(b) - end(a));
}

function explain(task, latest) {
  const cause = latest && [link(latest.from), `: ${latest.reason}${latest.place && " on "}${latest.place}. `];
  if (!task.first) return latest && !latest.from.last ? ["It never ran, nor did ", ...cause] : ["It never ran."];
  const ready = Math.max(task.submitted, latest?.from.last?.end ?? 0);
  const forCore = `${duration(Math.max(0, task.first.begin - ready))} for a core.`;
  if (ready === task.submitted) return [`It was ready as soon as it was submitted, and waited ${forCore}`];
  return [`It waited ${duration(ready - task.submitted)} for `, ...cause, `Then it waited ${forCore}`];
}

function select(task) {
  view.selected = task;
  byId("task").hidden = !task;
  byId("find").value = task?.id ?? "";
  draw();
  if (!task) return;
  const waits = waitsOf(task);
  const ran = task.first ? `, and ran for ${duration(length(task))} on ${task.first.lane.name}` : "";
  byId("task").replaceChildren(
    element("h2", `Task ${task.id}: ${task.kernel.name}${task.critical ? ", on the critical path" : ""}`),
    element("p", `Submitted by ${task.site} at ${duration(task.submitted)}${ran}.`),
    element("p", element("strong", "Why it waited. "), ...explain(task, waits[0])),
  );
  if (waits.length === 0) return;
  const list = element("div");
  list.className = "scroll";
  list.append(
    table(["Comes after", "Its line", "Hazard", "Tensor and region", "Ended at"], waits, (wait) => [
      element("span", link(wait.from), wait.group > 1 ? `, the last of ${wait.group}` : ""),
      wait.from.site,
      wait.reason,
      wait.place,
      wait.from.last ? duration(wait.from.last.end) : "never",
    ]),
  );
  byId("task").append(list);
}

function reveal(task) {
  if (task.first) {
    const nanos = Math.min(view.nanos, 60 * length(task));
    show(task.first.begin - nanos / 2, nanos);
  }
  select(task);
}

// The page.

function fillTables() {
  const busy = run.lanes.reduce((sum, lane) => sum + lane.nanos, 0);
  document.title = `${run.program} · tilestitch`;
  byId("program").textContent = run.program;
  byId("summary").textContent =
    `${run.tasks.length.toLocaleString("en")} tasks in ${duration(run.nanos)}, on ${run.lanes.length} cores ` +
    `that were ${percent(busy, run.nanos * run.lanes.length)} busy.`;
  byId("failure").hidden = !run.failure;
  byId("failure").textContent = `The run failed: ${run.failure}`;

  byId("kernels").append(
    table(["Kernel", "Calls", "Total", "Each", "Share"], run.kernels, (kernel) => [
      kernel.name,
      kernel.calls,
      duration(kernel.nanos),
      duration(kernel.nanos / kernel.calls),
      share(kernel.nanos, busy, kernel.colour),
    ]),
  );

  const path = run.criticalPath.map((id) => run.tasks[id]);
  const pathNanos = path.reduce((sum, task) => sum + length(task), 0);
  byId("path-summary").textContent =
    `${path.length.toLocaleString("en")} tasks that must follow each other take ${duration(pathNanos)}, ` +
    `${percent(pathNanos, run.nanos)} of the run.`;
  byId("path").append(table(["Task", "Line", "Time"], path, (task) => [link(task), task.site, duration(length(task))]));

  byId("cores").append(
    table(["Core", "Tasks", "Busy"], run.lanes, (lane) => [
      lane.name,
      lane.slices.length,
      share(lane.nanos, run.nanos, "#5b6675"),
    ]),
  );
}

function listen() {
  let drag = null;
  canvas.onpointerdown = (event) => (drag = { x: event.offsetX, begin: view.begin, moved: false });
  canvas.onpointermove = (event) => {
    const task = taskAt(event.offsetX, event.offsetY);
    canvas.title = task ? `task ${task.id}: ${task.kernel.name}` : "";
    if (!drag || event.buttons === 0) return;
    drag.moved ||= Math.abs(event.offsetX - drag.x) > 3;
    if (drag.moved) show(drag.begin + ((drag.x - event.offsetX) / plotWidth()) * view.nanos, view.nanos);
  };
  canvas.onclick = (event) => {
    if (!drag?.moved) select(taskAt(event.offsetX, event.offsetY));
    drag = null;
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const factor = Math.exp(Math.max(-1, Math.min(1, event.deltaY / 400)));
    const anchor = timeAt(event.offsetX);
    show(anchor - (anchor - view.begin) * factor, view.nanos * factor);
  };
  const revealNumber = (text) => /^\d+$/.test(text) && run.tasks[text] && reveal(run.tasks[text]);
  byId("find").onchange = () => revealNumber(byId("find").value);
  byId("only-critical").onchange = window.onresize = draw;
  byId("whole").onclick = () => show(0, run.nanos);
  window.onhashchange = () => revealNumber(location.hash.slice(1));
}

fillTables();
listen();
draw();
window.onhashchange();
