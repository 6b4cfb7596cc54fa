// Plots stacked like the signals of a waveform, over one time axis.
//
// A lane has a `name`, a `summary`, `bins`, and `measure({column, bins, before}, span)`, which gives
// a column's {value, text}, with `low` and `high` for a band, or nothing.

const LANE_PIXELS = 54;
const LANE_MARGIN = 9;
const SCALE_PIXELS = 74;

// The outline of each run of adjacent columns, along `top` and back along `bottom`.
function outline(points, top, bottom) {
  const runs = [];
  for (const point of points) {
    if (runs.at(-1)?.at(-1).column.to !== point.column.from) runs.push([]);
    runs.at(-1).push(point);
  }
  const edge = (point, y, ...sides) => sides.map(side => `${point.column[side].toFixed(1)},${y(point).toFixed(1)}`);
  return runs.map(run => "M" + [
    ...run.flatMap(point => edge(point, top, "left", "right")),
    ...(bottom ? [...run].reverse().flatMap(point => edge(point, bottom, "right", "left")) : []),
  ].join("L")).join("");
}

class Lanes {
  // `style` has a `colour`, `scale(peak)`, which gives {top, label(value)}, and may say `solid`
  // and `shared`, for one scale in all lanes.
  constructor(view, style, lanes) {
    this.view = view;
    this.style = style;
    this.lanes = lanes.map(lane => ({
      ...lane, plot: svg("svg", {height: LANE_PIXELS, role: "img", "aria-label": `${lane.name}: ${lane.summary}`}),
    }));
    this.ruler = svg("svg", {height: 20});
    this.caption = html("small");
    this.cursor = html("div", {class: "cursor", hidden: ""});
    this.tip = html("div", {class: "tip", hidden: ""});
    this.element = html("div", {class: "plots"},
        this.lanes.map(lane => html("div", {class: "lane"},
            html("div", {}, html("b", {}, lane.name), html("small", {}, lane.summary)), lane.plot)),
        html("div", {class: "lane"}, html("div", {}, this.caption), this.ruler),
        this.cursor, this.tip);

    for (const lane of this.lanes) this.listen(lane);
    view.addEventListener("change", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  draw() {
    const width = this.ruler.getBoundingClientRect().width;
    if (width === 0) return;
    this.axis = this.view.axis(SCALE_PIXELS, width - 24);
    const ticks = this.axis.ticks();
    this.caption.textContent = `Simulated time, in steps of ${duration(this.axis.step)}`;
    this.ruler.replaceChildren(...ticks.map(
        ({x, label}) => svg("text", {x, y: 11, "text-anchor": "middle"}, label)));

    for (const lane of this.lanes) {
      lane.points = this.axis.distribute(lane.bins).flatMap(share => {
        const point = lane.measure(share, (share.column.to - share.column.from) * this.axis.interval);
        return point ? [{...point, column: share.column}] : [];
      });
      lane.peak = greatest(lane.points.map(point => point.high ?? point.value));
    }
    const peak = greatest(this.lanes.map(lane => lane.peak));
    for (const lane of this.lanes) {
      this.drawLane(lane, this.style.scale(this.style.shared ? peak : lane.peak), ticks);
    }
  }

  drawLane(lane, {top, label}, ticks) {
    const {pieces} = this.axis;
    const y = value => LANE_PIXELS - LANE_MARGIN - value / top * (LANE_PIXELS - 2 * LANE_MARGIN);
    const upright = (x, kind) => svg("line", {class: kind, x1: x, x2: x, y1: y(top), y2: y(0)});
    const chosen = this.axis.xOf(this.view.chosenTime);

    lane.plot.style.color = `var(--${this.style.colour})`;
    lane.plot.replaceChildren(svg("g", {},
        (lane.points.length > 0 ? [0, top] : [0]).map(value => [
          svg("line", {class: "grid", x1: pieces[0].left, x2: pieces.at(-1).right, y1: y(value), y2: y(value)}),
          svg("text", {x: SCALE_PIXELS - 7, y: y(value) + 4, "text-anchor": "end"}, value ? label(value) : "0"),
        ]),
        ticks.map(({x}) => upright(x, "grid")),
        pieces.slice(1).map((piece, i) => svg("rect", {
          class: "gap", x: piece.left - GAP_PIXELS + 2, width: GAP_PIXELS - 4, y: 0, height: LANE_PIXELS,
        })),
        svg("path", {
          class: this.style.solid ? "solid" : "area",
          d: outline(lane.points, point => y(point.high ?? point.value), point => y(point.low ?? 0)),
        }),
        !this.style.solid && svg("path", {class: "line", d: outline(lane.points, point => y(point.value))}),
        chosen !== undefined && upright(chosen, "chosen")));
  }

  listen(lane) {
    const columnOf = event => this.axis.columnAt(event.clientX - lane.plot.getBoundingClientRect().left);
    let anchor;
    fill(lane.plot, {
      onpointerdown: event => {
        anchor = columnOf(event);
        lane.plot.setPointerCapture(event.pointerId);
      },
      onpointermove: event => this.point(lane, event, anchor ?? columnOf(event), columnOf(event)),
      onpointerup: event => {
        const [start, end] = [anchor, columnOf(event)];
        anchor = undefined;
        if (!start || start === end) return;
        this.cursor.hidden = this.tip.hidden = true;
        this.view.change({window: {from: Math.min(start.from, end.from), to: Math.max(start.to, end.to)}});
      },
      onpointercancel: () => anchor = undefined,
      onpointerleave: () => this.cursor.hidden = this.tip.hidden = true,
      ondblclick: () => this.view.change({window: this.view.whole}),
    }, []);
  }

  point(lane, event, anchor, column) {
    const offset = lane.plot.getBoundingClientRect().left - this.element.getBoundingClientRect().left;
    const left = Math.min(anchor.left, column.left);
    this.cursor.style.left = `${offset + left}px`;
    this.cursor.style.width = `${Math.max(anchor.right, column.right) - left}px`;

    const point = lane.points.find(each => each.column === column);
    this.tip.textContent = `${point?.text ?? "nothing"}\n${this.axis.describe(column)}`;
    this.cursor.hidden = this.tip.hidden = false;
    this.tip.style.left = `${Math.min(event.clientX + 14, innerWidth - this.tip.offsetWidth - 24)}px`;
    this.tip.style.top = `${event.clientY + 16}px`;
  }
}

// The first few lanes, and the others on request.
function someLanes(view, style, lanes, shown, noun) {
  if (lanes.length <= shown + 1) return new Lanes(view, style, lanes).element;
  return [new Lanes(view, style, lanes.slice(0, shown)).element,
          html("details", {}, html("summary", {}, `${lanes.length - shown} more ${noun}`),
               new Lanes(view, style, lanes.slice(shown)).element)];
}

