/** Prints a figure, and makes the script fail if it is not within `limit`. */
export function figure(name, value, unit, limit) {
  const missed = limit !== undefined && !(value <= limit);
  if (missed) process.exitCode = 1;
  const target = limit === undefined ? '' : `at most ${limit}${missed ? ': MISSED' : ''}`;
  console.log(`${name.padEnd(64)} ${String(Number(value.toPrecision(3))).padStart(9)} ${unit.padEnd(3)} ${target}`);
}
