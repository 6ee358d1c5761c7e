
// The page of the run as it happened. Times count from its start.

function readRun() {
  const kernels = new Map();
  const tasks = raw.tasks.map(([name, site, submitted, waits, label], id) => {
    if (!kernels.has(name)) kernels.set(name, { name: texts[name], calls: 0, nanos: 0 });
    const kernel = kernels.get(name);
    kernel.calls += 1;
    const state = { first: null, last: null, critical: false };
    return { id, kernel, site: texts[site], label: texts[label], submitted, waits, ...state };
  });
  for (const [rank, first] of raw.about.firstTasks) {
    for (const task of tasks.slice(first)) Object.assign(task, { rank, number: task.id - first });
  }
  const slices = raw.slices.map(([id, core, begin, end]) => ({ task: tasks[id], core, begin, end }));
  for (const slice of slices) {
    const { task, begin, end } = slice;
    task.kernel.nanos += end - begin;
    if (!task.first || begin < task.first.begin) task.first = slice;
    if (!task.last || end > task.last.end) task.last = slice;
  }
  const lanes = makeLanes(raw.about.cores, slices, (slice) => slice.core);
  lanes.forEach((lane, index) => Object.assign(lane, raw.about.lanes[index]));
  const messages = [];
  for (const [from, to, nanos, isDrawn] of raw.messages) {
    if (nanos > (tasks[to].late?.nanos ?? 0)) tasks[to].late = { from: tasks[from], nanos };
    if (isDrawn) messages.push({ from: tasks[from], to: tasks[to] });
  }
  const ranks = raw.about.firstTasks.map(([rank]) => rank).sort((a, b) => a - b);
  for (const id of raw.about.criticalPath) tasks[id].critical = true;
  const ranked = [...kernels.values()].sort((a, b) => b.nanos - a.nanos);
  ranked.forEach((kernel, index) => (kernel.colour = PALETTE[index % PALETTE.length]));
  return { ...raw.about, nanos: Math.max(raw.about.nanos, 1), tasks, lanes, messages, ranks, kernels: ranked };
}

const run = readRun();

let selected = null;

const length = (task) => task.last.end - task.first.begin;
const inLabel = (task) => (task.label ? `, in '${task.label}'` : "");
const numberOf = (task) => `${task.number}${run.ranks.length > 1 ? ` of rank ${task.rank}` : ""}`;
const taskTitle = (task) => `task ${numberOf(task)}: ${task.kernel.name}${inLabel(task)}`;
const link = (task) => linkButton(`task ${numberOf(task)} (${task.kernel.name})`, () => reveal(task));

const timeline = new Timeline(byId("timeline"), run.lanes, run.nanos, {
  nameOf: ({ task }) => task.kernel.name,
  colourOf: ({ task }) => (byId("only-critical").checked && !task.critical ? "#d5dae1" : task.kernel.colour),
  titleOf: ({ task }) => taskTitle(task),
  onClick: (slice) => select(slice?.task),
  drawOver: (pen) => {
    drawMessages(pen);
    if (selected?.first) drawSelection(pen, selected);
  },
});

function drawSelection(pen, task) {
  const { xOf, topOf, laneHeight } = timeline;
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

// The one that ended last comes first. `group` counts the tasks that this one stands for.
function waitsOf(task) {
  const waits = task.waits.map(([from, reason, tensor, region, group]) => ({
    from: run.tasks[from],
    reason: texts[reason],
    place: `${texts[tensor]} ${texts[region]}`.trim(),
    group,
  }));
  const end = (wait) => wait.from.last?.end ?? Number.MAX_VALUE;
  return waits.sort((a, b) => end(b) - end(a));
}

function explain(task, latest) {
  const cause = latest && [link(latest.from), `: ${latest.reason}${latest.place && " on "}${latest.place}. `];
  if (!task.first) return latest && !latest.from.last ? ["It never ran, nor did ", ...cause] : ["It never ran."];
  const ready = Math.max(task.submitted, latest?.from.last?.end ?? 0);
  const forCore = `${duration(Math.max(0, task.first.begin - ready))} ${task.first.lane.isCore ? "for a core" : "to start"}.`;
  if (ready === task.submitted) return [`It was ready as soon as it was submitted, and waited ${forCore}`];
  if (latest.from.late) cause.push(`That had waited for rank ${latest.from.late.from.rank}. `);
  return [`It waited ${duration(ready - task.submitted)} for `, ...cause, `Then it waited ${forCore}`];
}

function select(task) {
  selected = task;
  byId("task").hidden = !task;
  // The box finds the tasks of the first rank, whose numbers are their ids.
  byId("find").value = task && task.id === task.number ? task.id : "";
  timeline.draw();
  if (!task) return;
  const waits = waitsOf(task);
  const ran = task.first ? `, and ran for ${duration(length(task))} on ${task.first.lane.name}` : "";
  byId("task").replaceChildren(
    element("h2", `Task ${numberOf(task)}: ${task.kernel.name}${task.critical ? ", on the critical path" : ""}`),
    element("p", `Submitted by ${task.site}${inLabel(task)} at ${duration(task.submitted)}${ran}.`),
    element("p", element("strong", "Why it waited. "), ...explain(task, waits[0]), ...explainPeers(task)),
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
    const nanos = Math.min(timeline.nanos, 60 * length(task));
    timeline.show(task.first.begin - nanos / 2, nanos);
  }
  select(task);
}

function fillRun() {
  const busy = busyNanos(run.lanes);
  const cores = run.lanes.filter((lane) => lane.isCore);
  const ofRanks = run.ranks.length > 1 ? ` of ${run.ranks.length} ranks` : "";
  byId("summary").textContent =
    `${count(run.tasks.length, "task")} in ${duration(run.nanos)}, on ${count(cores.length, "core")}${ofRanks} ` +
    `(${percent(busyNanos(cores), run.nanos * cores.length)} busy).`;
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
  const cellsOf = (task) => [link(task), task.label || task.site.split(" from ")[0], duration(length(task))];
  byId("path").append(table(["Task", "Label or line", "Time"], path, cellsOf));

  fillLabels(byId("labels"), run.lanes);
  const lines = timesBy(run.lanes, (task) => [task.site]).sort((a, b) => b.nanos - a.nanos);
  byId("lines").append(timeTable("Line", lines, run.lanes));

  byId("cores").append(
    table(["Core", "Tasks worked on", "Busy"], cores, (lane) => [
      lane.name,
      new Set(lane.slices.map((slice) => slice.task)).size,
      share(lane.nanos, run.nanos, GREY),
    ]),
  );

  byId("find").onchange = () => revealNumber(byId("find").value);
  byId("only-critical").onchange = () => timeline.draw();
  byId("whole").onclick = () => timeline.show(0, run.nanos);
}

function revealNumber(text) {
  if (/^\d+$/.test(text) && run.tasks[text]) reveal(run.tasks[text]);
}
