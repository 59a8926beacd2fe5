/** Ties a message to the function that takes it, so that the compiler checks its fields and its answer. */

import { decode, encode, type Message } from "./wire.js";

/** In place of an answer, it ends the connection. The shim then lets the program run on unrecorded. */
export const hangUp = Symbol("hang up");

export type Reply<Answer> = Answer | typeof hangUp;

export interface Handler {
  readonly kind: number;
  /** Gives the answer's bytes, if the message is a question. */
  take(payload: Buffer): Promise<Reply<Buffer | undefined>>;
}

/** The message's bytes are valid only until `handle` has finished, so it must copy those that it keeps. */
export function on<Value, Answer>(
  message: Message<Value, Answer>,
  handle: (fields: Value) => NoInfer<Reply<Answer> | Promise<Reply<Answer>>>,
): Handler {
  const [answerType] = message.answer ?? [];
  return {
    kind: message.kind,
    async take(payload) {
      const reply = await handle(decode(message, payload));
      return reply === hangUp ? hangUp : answerType && encode(answerType, reply);
    },
  };
}

/** Our side of one device's connection. */
export interface Connection<Opening = unknown> {
  /** Gives the answer to the question with which the shim opened it. */
  open(): Opening | Promise<Opening>;
  /** For all that may follow. */
  readonly handlers: readonly Handler[];
  /** `wasCutOff` is false if we ended the connection ourselves. */
  close?(wasCutOff: boolean): void;
}
