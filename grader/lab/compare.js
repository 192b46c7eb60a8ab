// Draws each world's chart from the agents that are ticked, with axes that fit just those.

const { lines, yLabel } = JSON.parse(document.getElementById("lines").textContent);
const MARGIN = { left: 58, right: 14, top: 8, bottom: 42 };

function add(parent, name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Maps `values` onto the pixels from `start` to `end`, and gives round numbers among them.
function scale(values, start, end) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  if (low === high) [low, high] = [low - 1, high + 1];
  const rough = ((high - low) * 50) / Math.abs(end - start);
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high; count += 1) ticks.push(+(count * step).toPrecision(12));
  return { at: (value) => start + ((value - low) / (high - low)) * (end - start), ticks };
}

function draw(chart) {
  const shown = lines.filter((line) => line.world === chart.dataset.world && tickBox(line).checked);
  const { width, height } = chart.getBoundingClientRect();
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  chart.replaceChildren();
  if (!shown.length) return;
  const x = scale(shown.flatMap((line) => line.episodes), MARGIN.left, right);
  const y = scale(shown.flatMap((line) => [...line.low, ...line.high]), bottom, MARGIN.top);
  for (const tick of x.ticks) {
    add(chart, "path", { class: "grid", d: `M${x.at(tick)},${MARGIN.top}V${bottom}` });
    add(chart, "text", { x: x.at(tick), y: bottom + 16 }, tick);
  }
  for (const tick of y.ticks) {
    add(chart, "path", { class: "grid", d: `M${MARGIN.left},${y.at(tick)}H${right}` });
    add(chart, "text", { class: "y", x: MARGIN.left - 6, y: y.at(tick) + 4 }, tick);
  }
  add(chart, "text", { x: (MARGIN.left + right) / 2, y: height - 6 }, "training episode");
  add(chart, "text", { transform: `translate(12,${bottom / 2}) rotate(-90)` }, yLabel);

  const points = (line, values) => values.map((value, at) => `${x.at(line.episodes[at])},${y.at(value)}`);
  for (const line of shown) {
    const outline = [...points(line, line.low), ...points(line, line.high).reverse()];
    add(chart, "polygon", { id: `band-${line.index}`, points: outline.join(" "), fill: line.colour });
  }
  for (const line of shown) {
    const style = { stroke: line.colour, "stroke-dasharray": line.is_dashed ? "6 3" : "none" };
    const mean = add(chart, "polyline", { id: `line-${line.index}`, points: points(line, line.mean).join(" "), ...style });
    add(mean, "title", {}, line.label);
  }
}

const tickBox = (line) => document.getElementById(`show-${line.index}`);
const drawAll = () => document.querySelectorAll("svg[data-world]").forEach(draw);
document.addEventListener("change", drawAll);
window.addEventListener("resize", drawAll);
drawAll();
