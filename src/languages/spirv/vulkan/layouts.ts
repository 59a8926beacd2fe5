/** How a module's types lie in buffers and push constants. */

import { limits, tally } from "../../../base/limits.js";
import { grouped } from "../../../base/lists.js";
import type { ScalarType } from "../../common/scalars.js";
import { elementTypeOf } from "../core/element-type.js";
import { Decoration, Op, StorageClass } from "../core/grammar.generated.js";
import { type Id, type Instruction, malformed, type SpirvModule, unsupported } from "../core/module.js";
import { debugNames, scalarTypeOf } from "../core/specialisation.js";
import { checkTypeSize } from "../core/type-size.js";

export interface BufferParameter {
  readonly name: string;
  readonly set: number;
  readonly binding: number;
  /** Its place in an array of descriptors. */
  readonly element: number;
  readonly isUniform: boolean;
  /** The size of the block without its last, unsized array, as far as its members' offsets tell. */
  readonly minBytes: number;
  /** The name of the scalar type, if the block has only one. */
  readonly elementType: string | undefined;
}

export interface PushScalar {
  readonly name: string;
  readonly type: ScalarType;
  readonly offset: number;
}

export const useRecord =
  "`kclock run` supplies buffers and scalars; profile your own program with `kclock record`";

/** Vulkan's push constants have a few hundred bytes. */
const maxPushScalars = 4096;

export class Layouts {
  private readonly names: Map<Id, string>;
  /** By the struct and the member, and then the decoration. */
  private readonly memberNames: Map<string, Instruction[]>;
  private readonly memberDecorations: Map<string, Instruction[]>;
  private readonly countBuffers = tally(limits.typeParts);

  constructor(private readonly module: SpirvModule) {
    this.names = debugNames(module);
    this.memberNames = grouped(module.all(Op.MemberName), (name) => name.words(1, 3).join());
    this.memberDecorations = grouped(module.all(Op.MemberDecorate), (decorate) =>
      decorate.words(1, 4).join(),
    );
  }

  nameOf(variable: Instruction): string {
    return (
      this.names.get(variable.word(2)) ||
      this.names.get(this.pointee(variable).word(1)) ||
      `%${variable.word(2)}`
    );
  }

  pointee(variable: Instruction): Instruction {
    const pointer = this.module.expect(variable.word(1), variable, Op.TypePointer);
    const type = this.part(pointer, 3);
    checkTypeSize(this.module, type, variable.word(3) === StorageClass.PushConstant ? "each" : "first");
    return type;
  }

  buffersOf(variable: Instruction): BufferParameter[] {
    const type = this.pointee(variable);
    const name = this.nameOf(variable);
    if (type.opcode === Op.TypeRuntimeArray) {
      throw unsupported(`the kernel's "${name}" is an unsized array of buffers`, variable.place, useRecord);
    }
    const isArray = type.opcode === Op.TypeArray;
    const block = isArray ? this.part(type, 2) : type;
    const decoration = (kind: number) => this.module.decorated(kind).get(variable.word(2)) ?? 0;
    const isBufferBlock = this.module.decorated(Decoration.BufferBlock).has(block.word(1));
    const parameter = {
      set: decoration(Decoration.DescriptorSet),
      binding: decoration(Decoration.Binding),
      isUniform: variable.word(3) === StorageClass.Uniform && !isBufferBlock,
      minBytes: this.bytesOf(block),
      elementType: elementTypeOf(this.module, block.word(1)),
    };
    this.countBuffers(isArray ? this.indices(type).length : 1);
    if (!isArray) return [{ ...parameter, name, element: 0 }];
    return this.indices(type).map((element) => ({ ...parameter, name: `${name}[${element}]`, element }));
  }

  scalarsOf(type: Instruction, name: string, offset: number): PushScalar[] {
    const scalar = scalarTypeOf(this.module, type.word(1));
    if (scalar) return [{ name, type: scalar, offset }];
    if (type.opcode === Op.TypeStruct) {
      return this.members(type).flatMap((member) => {
        const inner = name ? `${name}.${member.name}` : member.name;
        if (member.type.opcode !== Op.TypeMatrix)
          return this.scalarsOf(member.type, inner, offset + member.offset);
        return this.matrixScalars(type, member, inner, offset + member.offset);
      });
    }
    if (type.opcode !== Op.TypeVector && type.opcode !== Op.TypeArray) {
      throw unsupported(`the push constant "${name}" is not made of scalars`, type.place, useRecord);
    }
    const element = this.part(type, 2);
    return this.indices(type).flatMap((index) =>
      this.scalarsOf(element, `${name}[${index}]`, offset + index * this.strideOf(type)),
    );
  }

  /** Column by column, as GLSL's constructors list them. */
  private matrixScalars(
    owner: Instruction,
    member: { index: number; type: Instruction },
    name: string,
    offset: number,
  ) {
    const { stride, isRowMajor } = this.matrixLayout(owner, member.index);
    return this.indices(member.type).flatMap((column) =>
      this.scalarsOf(this.part(member.type, 2), `${name}[${column}]`, 0).map((scalar, row) => {
        const [major, minor] = isRowMajor ? [row, column] : [column, row];
        return { ...scalar, offset: offset + major * stride + minor * scalar.type.bytes };
      }),
    );
  }

  /** A lower bound: what is not certain counts as nothing. */
  private bytesOf(type: Instruction, matrix = { stride: 0, isRowMajor: false }): number {
    if (type.opcode === Op.TypeMatrix) {
      const column = this.part(type, 2);
      const [lines, across] = matrix.isRowMajor
        ? [column.word(3), type.word(3)]
        : [type.word(3), column.word(3)];
      return (lines - 1) * matrix.stride + across * this.bytesOf(this.part(column, 2));
    }
    if (type.opcode === Op.TypeStruct) {
      const ends = this.members(type).map(
        (member) => member.offset + this.bytesOf(member.type, this.matrixLayout(type, member.index)),
      );
      return ends.reduce((a, b) => Math.max(a, b), 0);
    }
    if (type.opcode !== Op.TypeVector && type.opcode !== Op.TypeArray) {
      return scalarTypeOf(this.module, type.word(1))?.bytes ?? 0;
    }
    return ((this.lengthOf(type) ?? 1) - 1) * this.strideOf(type) + this.bytesOf(this.part(type, 2), matrix);
  }

  private matrixLayout(struct: Instruction, member: number) {
    return {
      stride: this.memberDecoration(struct, member, Decoration.MatrixStride) ?? 0,
      isRowMajor: this.memberDecoration(struct, member, Decoration.RowMajor) !== undefined,
    };
  }

  /** Without padding, and with an array whose length must be computed as one element. */
  packedBytes(type: Instruction, lengthOf: (constant: Id) => number | undefined): number {
    const inner = () => this.packedBytes(this.part(type, 2), lengthOf);
    if (type.opcode === Op.TypeArray) return (lengthOf(type.word(3)) ?? 1) * inner();
    if (type.opcode === Op.TypeVector || type.opcode === Op.TypeMatrix) return type.word(3) * inner();
    if (type.opcode !== Op.TypeStruct) return this.bytesOf(type);
    return this.members(type).reduce((sum, member) => sum + this.packedBytes(member.type, lengthOf), 0);
  }

  private members(struct: Instruction) {
    return Array.from({ length: struct.length - 2 }, (_, index) => ({
      index,
      name: this.memberNames.get(`${struct.word(1)},${index}`)?.[0].string(3) ?? `member ${index}`,
      type: this.part(struct, 2 + index),
      offset: this.memberDecoration(struct, index, Decoration.Offset) ?? 0,
    }));
  }

  private memberDecoration(struct: Instruction, member: number, kind: number): number | undefined {
    const found = this.memberDecorations.get(`${struct.word(1)},${member},${kind}`)?.[0];
    return found && (found.length > 4 ? found.word(4) : 0);
  }

  private strideOf(type: Instruction): number {
    if (type.opcode === Op.TypeVector) return this.bytesOf(this.part(type, 2));
    return this.module.decorated(Decoration.ArrayStride).get(type.word(1)) ?? 0;
  }

  private lengthOf(type: Instruction): number | undefined {
    return type.opcode === Op.TypeArray ? this.module.constant(type.word(3)) : type.word(3);
  }

  private indices(type: Instruction): number[] {
    const length = this.lengthOf(type);
    if (length !== undefined && length <= maxPushScalars) return Array.from({ length }, (_, index) => index);
    throw unsupported("an array of arguments has no small, fixed length", type.place, useRecord);
  }

  /** The type that a word of `type` names. Only a pointer may be defined later, which rules out cycles. */
  private part(type: Instruction, position: number): Instruction {
    const part = this.module.definition(type.word(position));
    if (part && (part.index < type.index || part.opcode === Op.TypePointer)) return part;
    throw malformed(`${type.name} uses a type before it is defined`, type.place);
  }
}
