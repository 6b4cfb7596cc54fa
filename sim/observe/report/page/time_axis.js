// Lays a window of simulated time out in pixels. Windows count the timeline's intervals, from
// `from` up to but not including `to`.

const MAX_GAPS = 8;
const GAP_PIXELS = 14;
const COLUMN_PIXELS = 2.5;
const TICK_PIXELS = 110;

// Cuts out the quiet stretches that would leave little room for the rest. `busy` is sorted.
function busyStretches(busy, {from, to}) {
  const inside = busy.filter(index => index >= from && index < to);
  if (inside.length === 0) return [{from, to}];
  const gaps = inside.slice(1).map((index, i) => ({from: inside[i] + 1, to: index}))
      .sort((a, b) => (b.to - b.from) - (a.to - a.from)).slice(0, MAX_GAPS);

  let left = inside.at(-1) + 1 - inside[0];
  let cuts = 0;
  gaps.forEach((gap, i) => {
    left -= gap.to - gap.from;
    if (gap.to - gap.from > left / 2) cuts = i + 1;
  });
  const edges = [inside[0], inside.at(-1) + 1, ...gaps.slice(0, cuts).flatMap(gap => [gap.from, gap.to])]
      .sort((a, b) => a - b);
  return edges.filter((_, i) => i % 2 === 0).map((edge, i) => ({from: edge, to: edges[2 * i + 1]}));
}

class TimeAxis {
  constructor(stretches, interval, left, right) {
    this.interval = interval;
    const room = right - left - GAP_PIXELS * (stretches.length - 1);
    this.scale = room / sum(stretches.map(({from, to}) => to - from));
    const stride = Math.max(1, Math.ceil(COLUMN_PIXELS / this.scale));
    this.step = stride * interval;

    this.pieces = [];
    this.columns = [];
    for (const {from, to} of stretches) {
      const x = index => left + (index - from) * this.scale;
      this.pieces.push({from, to, left, right: x(to)});
      for (let start = from; start < to; start += stride) {
        const end = Math.min(to, start + stride);
        this.columns.push({from: start, to: end, left: x(start), right: x(end)});
      }
      left = x(to) + GAP_PIXELS;
    }
  }

  // Undefined for a time that is not shown.
  xOf(time) {
    const index = time / this.interval;
    const piece = this.pieces.find(({from, to}) => index >= from && index <= to);
    return piece && piece.left + (index - piece.from) * this.scale;
  }

  columnAt(x) {
    return this.columns.find(column => x < column.right) ?? this.columns.at(-1);
  }

  // The bins that fall into each column, and the last one before it. A bin starts with its index.
  distribute(bins) {
    let next = 0;
    return this.columns.map(column => {
      while (next < bins.length && bins[next][0] < column.from) ++next;
      const first = next;
      while (next < bins.length && bins[next][0] < column.to) ++next;
      return {column, bins: bins.slice(first, next), before: bins[first - 1]};
    });
  }

  ticks() {
    const step = roundUp(TICK_PIXELS * this.interval / this.scale);
    const ticks = [];
    const add = (time, precision) => {
      const x = this.xOf(time);
      if (ticks.length > 0 && x - ticks.at(-1).x < TICK_PIXELS * 0.85) return;
      ticks.push({x, label: instant(time, precision)});
    };
    for (const {from, to} of this.pieces) {
      const first = Math.ceil(from * this.interval / step);
      const last = Math.floor(to * this.interval / step);
      if (first > last) add(from * this.interval, this.interval * 10);
      for (let n = first; n <= last; ++n) add(n * step, step);
    }
    return ticks;
  }

  describe({from, to}) {
    const span = (to - from) * this.interval;
    return `${duration(span)} from ${instant(from * this.interval, span)}`;
  }
}

// What all plots show at the moment.
class View extends EventTarget {
  constructor(timeline) {
    super();
    const all = [...timeline.links, ...timeline.routes, ...timeline.queues, ...timeline.points];
    const indices = all.flatMap(series => (series.bins ?? []).map(([index]) => index));
    this.busy = [...new Set(indices)].sort((a, b) => a - b);
    this.interval = timeline.interval_ps;
    this.whole = {from: this.busy[0] ?? 0, to: (this.busy.at(-1) ?? 0) + 1};
    this.window = this.whole;
    this.skipsQuiet = true;
    this.chosenTime = undefined;
  }

  change(properties) {
    Object.assign(this, properties);
    this.dispatchEvent(new Event("change"));
  }

  axis(left, right) {
    const stretches = this.skipsQuiet ? busyStretches(this.busy, this.window) : [this.window];
    return new TimeAxis(stretches, this.interval, left, right);
  }
}

