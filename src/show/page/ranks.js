
// What the page of the run adds for sends, receives and collectives.

const MOST_ARROWS = 2000;

// One for each message that carries bytes or comes from a send, from where it starts to where it has arrived.
function drawMessages(pen) {
  const { xOf, topOf, laneHeight, begin, nanos } = timeline;
  const middleOf = (slice) => topOf(slice.lane) + laneHeight / 2;
  const isInView = ({ from, to }) => from.first.begin < begin + nanos && to.last.end > begin;
  pen.strokeStyle = pen.fillStyle = "rgba(17, 17, 17, 0.55)";
  pen.lineWidth = 1;
  for (const { from, to } of run.messages.filter(isInView).slice(0, MOST_ARROWS)) {
    const [x, y] = [xOf(to.last.end), middleOf(to.last)];
    const angle = Math.atan2(y - middleOf(from.first), x - xOf(from.first.begin));
    pen.beginPath();
    pen.moveTo(xOf(from.first.begin), middleOf(from.first));
    pen.lineTo(x, y);
    pen.stroke();
    pen.beginPath();
    pen.moveTo(x, y);
    for (const side of [-0.4, 0.4]) pen.lineTo(x - 7 * Math.cos(angle + side), y - 7 * Math.sin(angle + side));
    pen.fill();
  }
}

function explainPeers(task) {
  if (!task.late) return [];
  const { from, nanos } = task.late;
  return [` It then waited ${duration(nanos)} for rank ${from.rank}, in `, link(from), "."];
}

// The times at which any of these lanes is busy, in order.
function busyTimes(lanes) {
  const times = [];
  for (const { begin, end } of lanes.flatMap((lane) => lane.slices).sort((a, b) => a.begin - b.begin)) {
    const last = times.at(-1);
    if (last && begin <= last.end) last.end = Math.max(last.end, end);
    else times.push({ begin, end });
  }
  return times;
}

const totalOf = (times) => times.reduce((sum, { begin, end }) => sum + end - begin, 0);

function describeRank(rank) {
  const lanes = run.lanes.filter((lane) => lane.rank === rank);
  const exchanging = totalOf(busyTimes(lanes.filter((lane) => !lane.isCore)));
  const overlap = exchanging + totalOf(busyTimes(lanes.filter((lane) => lane.isCore))) - totalOf(busyTimes(lanes));
  const waits = new Map();
  for (const { late } of run.tasks.filter((task) => task.rank === rank && task.late)) {
    waits.set(late.from.rank, (waits.get(late.from.rank) ?? 0) + late.nanos);
  }
  const [longest] = [...waits].sort((a, b) => b[1] - a[1]);
  const waited = longest ? `rank ${longest[0]}, ${duration(longest[1])}` : "none";
  return [`rank ${rank}`, duration(exchanging), share(overlap, exchanging, GREY), waited];
}

function fillRanks() {
  byId("ranks").hidden = run.lanes.every((lane) => lane.isCore);
  if (byId("ranks").hidden) return;
  const headings = ["Rank", "Messages under way", "Overlapped with kernels", "Waited most for"];
  byId("ranks").lastElementChild.append(table(headings, run.ranks, describeRank));
}
