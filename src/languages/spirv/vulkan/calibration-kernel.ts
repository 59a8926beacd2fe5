/**
 * The kernel whose readings `clocks/measure.ts` works from. In GLSL it would be:
 *
 *     layout(local_size_x = 1) in;
 *     buffer Data { uint count; uint padding; uint sink; uint unused; uint words[]; };
 *     for (uint sample = 0; sample < count; sample++) {
 *       for each scope { first = clock(); 15 times: sink ^= clock().x; last = clock(); store first and last }
 *       for (uint spin = 0; spin < sample % 16; spin++) sink = sink * sink + spin;
 *       for (uint spin = 0; spin < padding; spin++) 256 times: sink = sink * sink + spin;
 *     }
 */

import type { ClockScope } from "../../../clocks/clock.js";
import { readsPerSample } from "../../../clocks/measure.js";
import { spirvScopes } from "../core/clock-scopes.js";
import type { Code, Declarations, Operand } from "../core/code.js";
import { Decoration, Op, StorageClass } from "../core/grammar.generated.js";
import { blankKernel, finishKernel } from "./blank.js";

/** Word offsets in the kernel's one buffer. A sample has a first and a last reading for each scope. */
export const CalibrationData = { count: 0, padding: 1, sink: 2, samples: 4, wordsPerScope: 4 } as const;

/** As much as keeps a long burst under the 65,535 loop iterations at which lavapipe 22 stops. */
export const fullPadding = 16;

export function calibrationKernel(scopes: readonly ClockScope[]): Uint8Array {
  const declare = blankKernel();
  const wordAt = declareBuffer(declare);
  const sink = declare.variable(0);

  const takeSample = (code: Code, scope: ClockScope, offset: Operand) => {
    const readings = Array.from({ length: readsPerSample }, () => code.readClock(spirvScopes[scope]));
    const [first, last] = [readings[0], readings[readsPerSample - 1]];
    // Drivers delete a read whose result is unused.
    for (const { low } of readings)
      code.store(sink, code.apply(Op.BitwiseXor, declare.uint, code.load(sink), low));
    for (const [index, word] of [first.low, first.high, last.low, last.high].entries()) {
      code.store(wordAt(code, code.add(offset, index)), word);
    }
  };
  const spin = (code: Code, times: Operand, steps: number) =>
    code.repeat(times, (iteration) => {
      for (let step = 0; step < steps; step++)
        code.store(sink, code.add(code.multiply(code.load(sink), code.load(sink)), iteration));
    });
  const main = declare.procedure((code) => {
    code.repeat(code.load(wordAt(code, CalibrationData.count)), (sample) => {
      const { samples, wordsPerScope } = CalibrationData;
      const start = code.multiply(sample, scopes.length * wordsPerScope);
      for (const [index, scope] of scopes.entries()) {
        takeSample(code, scope, code.add(start, samples + index * wordsPerScope));
      }
      spin(code, code.modulo(sample, 16), 1);
      spin(code, code.load(wordAt(code, CalibrationData.padding)), 256);
    });
    code.store(wordAt(code, CalibrationData.sink), code.load(sink));
  });

  return finishKernel(declare, main, 1);
}

function declareBuffer(declare: Declarations) {
  const { editor, uint } = declare;
  const array = editor.type(Op.TypeRuntimeArray, uint);
  const block = editor.type(Op.TypeStruct, array);
  const buffer = declare.global(StorageClass.StorageBuffer, block);
  editor.addGlobal(Op.Decorate, array, Decoration.ArrayStride, 4);
  editor.addGlobal(Op.Decorate, block, Decoration.Block);
  editor.addGlobal(Op.MemberDecorate, block, 0, Decoration.Offset, 0);
  editor.addGlobal(Op.Decorate, buffer.id, Decoration.DescriptorSet, 0);
  editor.addGlobal(Op.Decorate, buffer.id, Decoration.Binding, 0);
  return (code: Code, index: Operand) => {
    const indices = [0, index].map((operand) => declare.value(operand).id);
    const { id } = code.result(
      Op.AccessChain,
      declare.pointer(StorageClass.StorageBuffer, uint),
      buffer.id,
      ...indices,
    );
    return { id, holds: uint };
  };
}
