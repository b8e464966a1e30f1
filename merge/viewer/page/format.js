// Only for what the page works out itself; the tables come with their text.

/** @type {[string, number][]} */
const timeUnits = [["s", 1e9], ["ms", 1e6], ["us", 1e3], ["ns", 1]];

/** @param {number} ns */
function timeUnitOf(ns) {
  return timeUnits.find(([, size]) => Math.abs(ns) >= size) ?? timeUnits[3];
}

/** @param {number} number */
function threeDigits(number) {
  return number.toFixed(number < 9.995 ? 2 : number < 99.95 ? 1 : 0);
}

/** @param {number} ns */
export function durationText(ns) {
  const [name, size] = timeUnitOf(ns);
  return `${size === 1 ? Math.round(ns) : threeDigits(ns / size)} ${name}`;
}

/**
 * With enough digits to tell apart times that differ by `precision`.
 * @param {number} ns
 * @param {number} precision
 */
export function timeText(ns, precision) {
  const [name, size] = timeUnitOf(Math.max(ns, precision));
  const digits = Math.ceil(Math.log10(size / Math.max(1, precision)) - 1e-9);
  return `${(ns / size).toFixed(Math.max(0, digits))} ${name}`;
}

/** @param {number} bytes */
export function bytesText(bytes) {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const number = power === 0 ? Math.round(bytes) : threeDigits(bytes / 1024 ** power);
  return `${number} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** @param {number} count */
export function countText(count) {
  return count.toLocaleString("en-US");
}

/**
 * The smallest of 1, 2, 5, 10, 20... that is at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
