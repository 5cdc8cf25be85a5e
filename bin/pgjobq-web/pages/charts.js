// Draws the rows of pgjobq.throughput(). Places are percentages, so a chart fits any width.
import {duration, unitOf} from './units.js';

/** @typedef {{at: string} & Record<string, number | null>} Step */
/** @typedef {{title: string, timed: boolean, series: {key: string, name: string}[]}} Chart */

/** @type {Chart[]} */
const charts = [
  {title: 'Throughput', timed: false,
   series: ['succeeded', 'retried', 'failed'].map(key => ({key, name: key}))},
  {title: 'Wait', timed: true,
   series: [{key: 'max_wait_ms', name: 'longest'}, {key: 'avg_wait_ms', name: 'mean'}]},
  {title: 'Run time', timed: true,
   series: [{key: 'max_run_ms', name: 'longest'}, {key: 'avg_run_ms', name: 'mean'}]},
];
const compact = new Intl.NumberFormat('en', {notation: 'compact'});

/** @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {string} text
 * @returns {Element} */
function add(parent, tag, attributes = {}, text = '') {
  const space = tag === 'svg' ? 'http://www.w3.org/2000/svg' : parent.namespaceURI;
  const element = document.createElementNS(space, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

/** Counts are stacked. Of times, the mean stands in front of the longest.
 * @param {Chart} chart
 * @param {Step} step
 * @returns {{name: string, value: number, top: number}[]} */
function barsOf(chart, step) {
  let sum = 0;
  return chart.series.map(({key, name}) => {
    const value = step[key] ?? 0;
    sum += value;
    return {name, value, top: chart.timed ? value : sum};
  });
}

/** @param {Chart} chart
 * @param {Step[]} steps
 * @returns {number} a round top of the scale, whose half is round too */
function scaleOf(chart, steps) {
  const tops = steps.flatMap(step => barsOf(chart, step).map(bar => bar.top));
  const highest = Math.max(chart.timed ? 0 : 10, ...tops) || 1;
  const unit = chart.timed ? unitOf(highest)[0] : 1;
  const power = unit * 10 ** Math.floor(Math.log10(highest / unit));
  return power * [1, 2, 3, 4, 6, 8, 10].find(factor => factor * power >= highest * (1 - 1e-9));
}

/** @param {string} at
 * @param {boolean} withDay
 * @returns {string} */
function clock(at, withDay) {
  const weekday = withDay ? 'short' : undefined;
  return new Date(at).toLocaleString([], {weekday, hour: '2-digit', minute: '2-digit'});
}

/** @param {Element} plot
 * @param {Chart} chart
 * @param {Step} step
 * @param {{x: number, width: number, scale: number}} place */
function drawStep(plot, chart, step, {x, width, scale}) {
  const group = add(plot, 'g');
  const bars = barsOf(chart, step);
  const lines = bars.map(({name, value}) =>
    `${name}: ${chart.timed ? duration(value) : value.toLocaleString('en')}`);
  add(group, 'title', {}, [clock(step.at, true), ...(step.runs ? lines : ['no runs'])].join('\n'));
  add(group, 'rect', {class: 'column', x: `${x}%`, width: `${width}%`, height: '100%'});
  for (const {name, value, top} of bars.filter(bar => bar.value > 0)) {
    const height = Math.max(100 * value / scale, 0.8);
    add(group, 'rect', {class: name, x: `${x + 0.12 * width}%`, width: `${0.76 * width}%`,
                        y: `${100 - Math.max(100 * top / scale, height)}%`, height: `${height}%`});
  }
}

/** @param {Element} figure
 * @param {Chart} chart
 * @param {Step[]} steps */
function drawChart(figure, chart, steps) {
  const stepMs = Date.parse(steps[1].at) - Date.parse(steps[0].at);
  const caption = add(figure, 'figcaption');
  const title = add(caption, 'b', {}, chart.title);
  if (!chart.timed) add(title, 'span', {class: 'muted'}, ` per ${duration(stepMs)}`);
  for (const {name} of chart.series) add(caption, 'span', {class: `key ${name}`}, name);

  const scale = scaleOf(chart, steps), width = 100 / steps.length;
  const plot = add(figure, 'svg', {role: 'img', 'aria-label': chart.title});
  for (const share of [0, 0.5, 1]) {
    const y = `${100 - 100 * share}%`, value = share * scale;
    add(plot, 'line', {x2: '100%', y1: y, y2: y});
    add(plot, 'text', {x: '-6', y, dy: '4', 'text-anchor': 'end'},
        chart.timed && value ? duration(value) : compact.format(value));
  }
  steps.forEach((step, i) => drawStep(plot, chart, step, {x: i * width, width, scale}));
  ['start', 'middle', 'end'].forEach((anchor, i) => {
    const {at} = steps[Math.round(i * (steps.length - 1) / 2)];
    add(plot, 'text', {x: `${50 * i}%`, y: '100%', dy: '17', 'text-anchor': anchor},
        clock(at, stepMs * steps.length >= 86400000));
  });
}

/** @param {HTMLElement} row */
export function drawCharts(row) {
  const steps = JSON.parse(row.dataset.steps);
  for (const chart of charts) drawChart(add(row, 'figure', {class: 'card'}), chart, steps);
}
