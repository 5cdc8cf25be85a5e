// Amounts of time, for people.

/** @type {[number, string][]} */
const units = [[86400000, 'd'], [3600000, 'h'], [60000, 'min'], [1000, 's'], [1, 'ms']];

/** @param {number} ms
 * @returns {[number, string]} the largest unit that is no larger */
export function unitOf(ms) {
  return units.find(([size]) => ms >= size) ?? units.at(-1);
}

/** @param {number} ms
 * @returns {string} */
export function duration(ms) {
  const [size, name] = unitOf(ms);
  return `${Number((ms / size).toPrecision(3))} ${name}`;
}

/** @param {number} ms negative for the future
 * @returns {string} */
export function age(ms) {
  const length = Math.abs(ms);
  if (length < 1000) return 'now';
  const [size, name] = unitOf(length);
  const amount = `${Math.round(length / size)} ${name}`;
  return ms > 0 ? `${amount} ago` : `in ${amount}`;
}
