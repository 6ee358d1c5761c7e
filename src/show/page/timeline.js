
// Lanes of slices over time, on a canvas that zooms and moves.

const AXIS_HEIGHT = 22;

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

// Sorts slices of { begin, end } into lanes.
function makeLanes(names, slices, laneOf) {
  const lanes = names.map((name) => ({ name, slices: [], nanos: 0 }));
  for (const slice of slices) {
    slice.lane = lanes[laneOf(slice)];
    slice.lane.slices.push(slice);
    slice.lane.nanos += slice.end - slice.begin;
  }
  for (const lane of lanes) lane.slices.sort((a, b) => a.begin - b.begin);
  return lanes;
}

class Timeline {
  // `style` has nameOf, colourOf and titleOf for a slice, and may have onClick(slice) and drawOver(pen).
  constructor(canvas, lanes, nanos, style) {
    Object.assign(this, { canvas, lanes, style, whole: Math.max(1, nanos) });
    this.laneHeight = Math.max(11, Math.min(40, Math.floor(420 / Math.max(1, lanes.length))));
    this.labelWidth = Math.max(84, ...lanes.map((lane) => 8 + 7.5 * lane.name.length));
    this.begin = 0;
    this.nanos = this.whole;
    this.listen();
  }

  plotWidth = () => Math.max(1, this.canvas.clientWidth - this.labelWidth);
  xOf = (time) => this.labelWidth + ((time - this.begin) / this.nanos) * this.plotWidth();
  timeAt = (x) => this.begin + ((x - this.labelWidth) / this.plotWidth()) * this.nanos;
  topOf = (lane) => AXIS_HEIGHT + this.lanes.indexOf(lane) * this.laneHeight;

  show(begin, nanos) {
    this.nanos = Math.min(this.whole, Math.max(20, nanos));
    this.begin = Math.min(this.whole - this.nanos, Math.max(0, begin));
    this.draw();
  }

  draw() {
    const { canvas, lanes, laneHeight } = this;
    if (canvas.clientWidth === 0) return;
    const height = AXIS_HEIGHT + lanes.length * laneHeight + 2;
    canvas.style.height = `${height}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `${Math.min(12, laneHeight - 1)}px system-ui, sans-serif`;
    pen.textBaseline = "middle";
    this.drawAxis(pen, height);
    for (const lane of lanes) this.drawLane(pen, lane);
    this.style.drawOver?.(pen);
    pen.clearRect(0, 0, this.labelWidth - 1, height);
    pen.fillStyle = "#1c2430";
    for (const lane of lanes) pen.fillText(lane.name, 0, this.topOf(lane) + laneHeight / 2);
  }

  drawAxis(pen, height) {
    const rough = (this.nanos * 110) / this.plotWidth();
    const decade = 10 ** Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].map((factor) => factor * decade).find((size) => size >= rough);
    for (let tick = Math.ceil(this.begin / step) * step; tick < this.begin + this.nanos; tick += step) {
      pen.fillStyle = "#e2e6ec";
      pen.fillRect(this.xOf(tick), 0, 1, height);
      pen.fillStyle = GREY;
      pen.fillText(duration(tick, step), this.xOf(tick) + 4, AXIS_HEIGHT / 2);
    }
  }

  // At most one slice is drawn for each pixel, so the time does not grow with the run.
  drawLane(pen, lane) {
    const top = this.topOf(lane);
    const [rightEdge, pixel] = [this.canvas.clientWidth, this.nanos / this.plotWidth()];
    let index = firstEndingAfter(lane.slices, this.begin);
    while (index < lane.slices.length && lane.slices[index].begin < this.begin + this.nanos) {
      const slice = lane.slices[index];
      const left = Math.max(this.labelWidth, this.xOf(slice.begin));
      const width = Math.min(rightEdge, this.xOf(slice.end)) - left;
      const name = this.style.nameOf(slice);
      pen.fillStyle = this.style.colourOf(slice);
      pen.fillRect(left, top + 1, width > 4 ? width - 1 : Math.max(1, width), this.laneHeight - 2);
      pen.fillStyle = "white";
      if (width > 24 && pen.measureText(name).width + 8 < width) pen.fillText(name, left + 4, top + this.laneHeight / 2);
      index = Math.max(index + 1, firstEndingAfter(lane.slices, slice.begin + pixel));
    }
  }

  sliceAt({ offsetX: x, offsetY: y }) {
    const slices = this.lanes[Math.floor((y - AXIS_HEIGHT) / this.laneHeight)]?.slices ?? [];
    const exact = slices[firstEndingAfter(slices, this.timeAt(x))];
    if (exact && exact.begin <= this.timeAt(x)) return exact;
    const near = slices[firstEndingAfter(slices, this.timeAt(x - 3))];
    return near && near.begin <= this.timeAt(x + 3) ? near : null;
  }

  listen() {
    const { canvas } = this;
    let drag = null;
    canvas.onpointerdown = (event) => (drag = { x: event.offsetX, begin: this.begin, moved: false });
    canvas.onpointermove = (event) => {
      const slice = this.sliceAt(event);
      canvas.title = slice ? this.style.titleOf(slice) : "";
      if (!drag || event.buttons === 0) return;
      drag.moved ||= Math.abs(event.offsetX - drag.x) > 3;
      if (drag.moved) this.show(drag.begin + ((drag.x - event.offsetX) / this.plotWidth()) * this.nanos, this.nanos);
    };
    canvas.onclick = (event) => {
      if (!drag?.moved) this.style.onClick?.(this.sliceAt(event));
      drag = null;
    };
    canvas.ondblclick = () => this.show(0, this.whole);
    canvas.onwheel = (event) => {
      event.preventDefault();
      const factor = Math.exp(Math.max(-1, Math.min(1, event.deltaY / 400)));
      const anchor = this.timeAt(event.offsetX);
      this.show(anchor - (anchor - this.begin) * factor, this.nanos * factor);
    };
  }
}
