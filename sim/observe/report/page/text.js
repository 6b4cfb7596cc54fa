// Elements and numbers. Strings become text nodes, and nothing here or elsewhere parses markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== undefined && child !== null && child !== false) element.append(child);
  }
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function section(id, title, caption, ...children) {
  return html("section", {id},
              html("header", {}, html("h2", {}, title), html("span", {class: "faint"}, caption)),
              children);
}

// A column is [heading, class], and a row a list of cells.
function table(columns, rows, rowAttributes = () => ({})) {
  const cells = (tag, row) => row.map((cell, i) => html(tag, {class: columns[i][1]}, cell));
  return html("table", {},
              html("thead", {}, html("tr", {}, cells("th", columns.map(([heading]) => heading)))),
              html("tbody", {}, rows.map((row, i) => html("tr", rowAttributes(i), cells("td", row)))));
}

// A part is {size, colour, title}. One without a colour is a space.
function bar(parts, whole) {
  return html("div", {class: "bar"}, parts.filter(part => part.size > 0).map(part => html("i", {
    title: part.title,
    style: `width: ${100 * part.size / whole}%; background: var(--${part.colour ?? "none"})`,
  })));
}

function choice(label, options, onchange) {
  return html("select", {"aria-label": label, onchange: event => onchange(event.target.value)},
              options.map(([value, text]) => html("option", {value}, text)));
}

const sum = values => values.reduce((a, b) => a + b, 0);
const greatest = values => values.reduce((a, b) => Math.max(a, b), 0);
const least = values => values.reduce((a, b) => Math.min(a, b), Infinity);

const WHOLE = new Intl.NumberFormat("en-US", {maximumFractionDigits: 3});
const ROUNDED = new Intl.NumberFormat("en-US", {maximumSignificantDigits: 3});
const exact = value => WHOLE.format(value);
const rounded = value => Math.abs(value) >= 100 ? exact(Math.round(value)) : ROUNDED.format(value);
const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

const SIZE_UNITS = [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]];

function byteSize(bytes) {
  const [size, unit] = SIZE_UNITS.find(([each]) => bytes >= each) ?? SIZE_UNITS.at(-1);
  return `${rounded(bytes / size)} ${unit}`;
}

// Times are in picoseconds.
const TIME_UNITS = [[1e12, "s"], [1e9, "ms"], [1e6, "µs"], [1e3, "ns"]];
const unitFor = time => TIME_UNITS.find(([size]) => time >= size) ?? TIME_UNITS.at(-1);

function duration(time) {
  const [size, unit] = unitFor(time);
  return `${rounded(time / size)} ${unit}`;
}

// With enough digits to tell it from a time that is `precision` later.
function instant(time, precision) {
  const [size, unit] = unitFor(Math.min(Math.max(time, precision), precision * 1000));
  return `${exact(time / size)} ${unit}`;
}

// The least of 1, 2, 5, 10, 20... that is at least `value`.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 5, 10].find(factor => factor * power >= value * 0.999) * power;
}

