/**
 * Arguments and environments are bytes, which Node would decode with losses. Here a byte that is no UTF-8 becomes a
 * lone surrogate, as in Python's `surrogateescape`, so that a program gets back the bytes that we were given.
 */

import { isUtf8 } from "node:buffer";

const firstSurrogate = 0xdc00;

/** Each string of a list in which all end with a zero, as `/proc/self/cmdline`. */
export function decodeStrings(list: Buffer): string[] {
  return list.toString("latin1").split("\0").slice(0, -1).map(decode);
}

function decode(latin1: string): string {
  const bytes = Buffer.from(latin1, "latin1");
  if (isUtf8(bytes)) return bytes.toString();
  return latin1.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(firstSurrogate + byte.charCodeAt(0)));
}

/** With its closing zero. */
export function encodeString(text: string): Buffer {
  const parts = `${text}\0`.split(/([\udc80-\udcff])/u);
  return Buffer.concat(
    parts.map((part, at) => (at % 2 ? Buffer.of(part.charCodeAt(0) - firstSurrogate) : Buffer.from(part))),
  );
}

/** As Node would have decoded it, for people and for JSON. */
export const readable = (text: string): string => encodeString(text).toString().slice(0, -1);
