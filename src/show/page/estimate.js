
// The page of what the run would take on the chip.

const PIPE_WORK = {
  PIPE_S: "the scalar unit, which issues every instruction",
  PIPE_V: "the vector unit",
  PIPE_M: "the cube's products",
  PIPE_MTE1: "moves from Mat to Left and Right",
  PIPE_MTE2: "loads from global memory",
  PIPE_MTE3: "stores to global memory",
  PIPE_FIX: "moves out of Acc",
};

const OTHER_BOUNDS = {
  HBM: "Its blocks want more of HBM's bandwidth than the chip has. Move fewer bytes: fuse kernels, or use smaller types.",
  L2: "Its blocks want more of the L2 cache's bandwidth than the chip has. Use larger tiles, so that less is loaded twice.",
  dispatch: "Handing a block to a core takes longer than running it. Give each block more work.",
  waits: "No pipe is busy for most of the time: they wait for each other. Use two buffers, larger tiles or fewer barriers.",
  "plain C++": "No instruction of it loads or stores, so its time is only a guess from the size of its views.",
};

// The order in which data passes through them.
const PIPE_ORDER = ["PIPE_MTE2", "PIPE_MTE1", "PIPE_M", "PIPE_V", "PIPE_FIX", "PIPE_MTE3", "PIPE_S"];

// A lane is named by its core and then its pipe.
const pipeOf = (name) => name.split(" ").at(-1);
const coreOf = (name) => name.slice(0, -pipeOf(name).length);
const byCoreThenPipe = (a, b) =>
  coreOf(a).localeCompare(coreOf(b)) || PIPE_ORDER.indexOf(pipeOf(a)) - PIPE_ORDER.indexOf(pipeOf(b));
const pipeColour = (name) => PALETTE[Object.keys(PIPE_WORK).indexOf(pipeOf(name))];
const estimateTimelines = {};

function explainBound({ bound, pipes }) {
  return OTHER_BOUNDS[bound] ?? `That is ${PIPE_WORK[pipeOf(bound)]}, busy for ${percent(pipes[bound], 1)} of a block's time.`;
}

function showPipes({ slices: records, task, nanos, isCut }) {
  const slices = records.map(([lane, name, site, begin, end]) => {
    return { laneName: texts[lane], name: texts[name], site: texts[site], begin, end };
  });
  const names = [...new Set(slices.map((slice) => slice.laneName))].sort(byCoreThenPipe);
  const lanes = makeLanes(names, slices, (slice) => names.indexOf(slice.laneName));
  const cut = isCut ? ` Only the first ${count(slices.length, "instruction")} are drawn.` : "";
  byId("pipes-summary").textContent = `Block 0 of task ${task} would take ${duration(nanos)} with the memory to itself.${cut}`;
  estimateTimelines.pipes = new Timeline(byId("pipes"), lanes, nanos, {
    nameOf: (slice) => slice.name,
    colourOf: (slice) => pipeColour(slice.laneName),
    titleOf: (slice) => `${slice.name} at ${slice.site}: ${duration(slice.end - slice.begin)}`,
  });
  estimateTimelines.pipes.draw();
}

function showKernel(chip, kernel) {
  byId("kernel-name").textContent = `The estimated pipes of ${kernel.name}`;
  byId("kernel-bound").replaceChildren(element("strong", `Bound by ${kernel.bound}. `), explainBound(kernel));
  showPipes(kernel.timeline);
  byId("pipe-shares").replaceChildren(
    table(["Pipe", "Does", "Busy"], Object.entries(kernel.pipes), ([name, busy]) => [
      name,
      PIPE_WORK[pipeOf(name)],
      share(busy, 1, pipeColour(name)),
    ]),
  );
  const kibibytes = (bytes) => `${Number((bytes / 1024).toFixed(2))} KiB`;
  byId("buffer-peaks").replaceChildren(
    table(["Buffer", "Peak", "Capacity", "Used"], Object.entries(kernel.buffer_peaks), ([name, peak]) => [
      name,
      kibibytes(peak),
      kibibytes(chip.buffers[name]),
      share(peak, chip.buffers[name], peak > chip.buffers[name] ? "#c62828" : GREY),
    ]),
  );
}

function fillChip({ about, slices: records }) {
  const slices = records.map(([id, core, begin, end]) => ({ task: run.tasks[id], core, begin, end }));
  const lanes = makeLanes(about.cores, slices, (slice) => slice.core);
  const used = (kind) => lanes.filter((lane) => lane.name.startsWith(kind) && lane.slices.length > 0);
  const [cubes, vectors, nanos] = [used("cube"), used("vector"), about.seconds * 1e9];
  const use = (cores, kind, all) =>
    `${cores.length} of the ${all} ${kind} cores get work, and all are ${percent(busyNanos(cores), nanos * all)} busy.`;
  byId("chip-summary").textContent =
    `${use(cubes, "cube", about.chip.clusters)} ${use(vectors, "vector", 2 * about.chip.clusters)}`;
  estimateTimelines.chip = new Timeline(byId("chip"), [...cubes, ...vectors], nanos, {
    nameOf: ({ task }) => task.kernel.name,
    colourOf: ({ task }) => task.kernel.colour,
    titleOf: ({ task, begin, end }) => `${taskTitle(task)}: ${duration(end - begin)}`,
  });
  fillLabels(byId("estimated-labels"), lanes);
}

function fillEstimate(estimate) {
  const { chip, seconds } = estimate.about;
  const kernels = estimate.about.kernels.map((kernel, index) => ({
    ...kernel,
    bytes: kernel.bytes_loaded + kernel.bytes_stored,
    colour: run.kernels.find(({ name }) => name === kernel.name).colour,
    timeline: estimate.timelines[index],
  }));
  byId("estimate-summary").replaceChildren(
    "On ", chip.name, " this run would take an estimated ", element("strong", duration(seconds * 1e9)), ". ",
    `That comes from a model of an ${chip.part}, with ${chip.clusters} clusters at ${quantity(chip.hz, "Hz")}, `,
    "and is not a measurement.",
  );
  const headings = ["Kernel", "Calls", "Blocks", "Estimated time", "Share of the run", "Bound by", "Loaded", "Stored", "FLOPs", "Rate"];
  byId("estimated-kernels").append(
    table(headings, kernels, (kernel) => [
      linkButton(kernel.name, () => showKernel(chip, kernel)),
      kernel.calls,
      kernel.blocks,
      duration(kernel.seconds * 1e9),
      share(kernel.seconds, seconds, kernel.colour),
      kernel.bound,
      quantity(kernel.bytes_loaded, "B"),
      quantity(kernel.bytes_stored, "B"),
      quantity(kernel.flops, ""),
      quantity(kernel.flops / kernel.seconds, "FLOP/s"),
    ]),
  );
  byId("roofline").append(roofline(chip, kernels));
  fillChip(estimate);
  if (kernels.length > 0) showKernel(chip, kernels[0]);
}
