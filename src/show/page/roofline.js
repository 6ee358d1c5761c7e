
// Each kernel's FLOPs for a second against its FLOPs for a byte, below what the chip allows. Both axes count decades.

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function roofline(chip, kernels) {
  const [width, height, left, top, right, bottom] = [600, 340, 86, 12, 590, 296];
  const points = kernels
    .filter((kernel) => kernel.flops > 0 && kernel.bytes > 0)
    .map((kernel) => ({ kernel, intensity: kernel.flops / kernel.bytes, speed: kernel.flops / kernel.seconds }));
  const decades = (values) => [Math.floor(Math.log10(Math.min(...values))), Math.ceil(Math.log10(Math.max(...values)))];
  const [xLow, xHigh] = decades([0.1, 1000, ...points.map((point) => point.intensity)]);
  const [yLow, yHigh] = decades([1e11, 2 * chip.cube_flops_per_second, ...points.map((point) => point.speed)]);
  const x = (intensity) => left + ((Math.log10(intensity) - xLow) / (xHigh - xLow)) * (right - left);
  const y = (speed) => bottom - ((Math.log10(speed) - yLow) / (yHigh - yLow)) * (bottom - top);
  const line = (x1, y1, x2, y2, stroke) => svgElement("line", { x1, y1, x2, y2, stroke });
  const label = (text, x, y, anchor, fill = GREY) => svgElement("text", { x, y, "text-anchor": anchor, fill }, text);

  const parts = [label("FLOPs for each byte of global memory", (left + right) / 2, height - 6, "middle")];
  for (let decade = xLow; decade <= xHigh; ++decade) {
    const at = x(10 ** decade);
    parts.push(line(at, top, at, bottom, "#e2e6ec"), label(Number(`1e${decade}`), at, bottom + 16, decade === xHigh ? "end" : "middle"));
  }
  for (let decade = yLow; decade <= yHigh; ++decade) {
    const at = y(10 ** decade);
    parts.push(line(left, at, right, at, "#e2e6ec"), label(quantity(10 ** decade, "FLOP/s"), left - 6, at + 4, "end"));
  }

  const peak = chip.cube_flops_per_second;
  for (const [name, rate, side] of [["L2", chip.l2_bytes_per_second, -1], ["HBM", chip.hbm_bytes_per_second, 1]]) {
    const start = Math.max(10 ** xLow, 10 ** yLow / rate);
    parts.push(line(x(start), y(start * rate), x(peak / rate), y(peak), "#1c2430"));
    parts.push(label(`${name} ${quantity(rate, "B/s")}`, x(30) + 8 * side, y(30 * rate) + 4 + 4 * side, side < 0 ? "end" : "start"));
  }
  for (const [name, speed] of [["cube, 16 bits", peak], ["vector, 16 bits", chip.vector_flops_per_second]]) {
    parts.push(line(x(speed / chip.l2_bytes_per_second), y(speed), right, y(speed), "#1c2430"));
    parts.push(label(`${name}: ${quantity(speed, "FLOP/s")}`, right - 4, y(speed) - 5, "end"));
  }

  // A name goes below its point's neighbours rather than on them.
  const named = [];
  for (const { kernel, intensity, speed } of points.sort((a, b) => b.speed - a.speed)) {
    const [cx, cy] = [x(intensity), y(speed)];
    const title = svgElement("title", {}, `${kernel.name}: ${quantity(speed, "FLOP/s")}`);
    const near = named.filter((other) => Math.abs(other.x - cx) < 80);
    const place = { x: cx, y: Math.max(cy + 4, ...near.map((other) => other.y + 13)) };
    const isAtEdge = cx > right - 90;
    named.push(place);
    parts.push(svgElement("circle", { cx, cy, r: 5, fill: kernel.colour }, title));
    parts.push(label(kernel.name, cx + (isAtEdge ? -9 : 9), place.y, isAtEdge ? "end" : "start", kernel.colour));
  }
  return svgElement("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The estimated roofline" }, ...parts);
}
