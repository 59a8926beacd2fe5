/** Numbers as decimal text, with no string made. Each function gives the place after what it wrote. */

/** No number here takes more, with the byte that may be written past its end. */
export const numberBytes = 32;

const point = 0x2e;

/** The three digits of each number below 1,000, as the low bytes of a word. */
const triples = Int32Array.from({ length: 1000 }, (_, value) =>
  Buffer.from(`${String(value).padStart(3, "0")} `).readInt32LE(),
);

export function putThree(view: DataView, at: number, value: number): number {
  view.setInt32(at, triples[value], true);
  return at + 3;
}

/** Beyond 2^53 a double has lost its last digits, and the difference can be anything. */
function lastThree(value: number, thousands: number): number {
  const rest = (value - 1000 * thousands) | 0;
  return rest >= 0 && rest < 1000 ? rest : 0;
}

export function putWhole(view: DataView, at: number, value: number): number {
  if (value >= 1000) {
    const thousands = Math.floor(value / 1000);
    return putThree(view, putWhole(view, at, thousands), lastThree(value, thousands));
  }
  const zeros = value < 10 ? 2 : value < 100 ? 1 : 0;
  view.setInt32(at, triples[value] >> (8 * zeros), true);
  return at + 3 - zeros;
}

export function putFraction(view: DataView, at: number, thousandths: number): number {
  view.setUint8(at, point);
  return putThree(view, at + 1, thousandths);
}

/** A whole number of thousandths, with a point only if it needs one. */
export function putThousandths(view: DataView, at: number, value: number): number {
  const whole = Math.floor(value / 1000);
  const fraction = lastThree(value, whole);
  const end = putWhole(view, at, whole);
  return fraction === 0 ? end : putFraction(view, end, fraction);
}
