/** What a host must supply to launch a compute entry point. */

import type { ScalarType } from "../scalars.js";
import { type EntryPoint, entryPoints, executionModes } from "./entry-points.js";
import { BuiltIn, Decoration, ExecutionMode, Op, StorageClass } from "./grammar.generated.js";
import { type Id, type Instruction, malformed, type SpirvModule, unsupported } from "./module.js";
import { debugNames, scalarTypeOf } from "./specialisation.js";

export interface BufferSlot {
  readonly name: string;
  readonly set: number;
  readonly binding: number;
  /** Its place in an array of descriptors. */
  readonly element: number;
  readonly isUniform: boolean;
  /** The size of the block without its last, unsized array, as far as its members' offsets tell. */
  readonly minBytes: number;
}

export interface PushScalar {
  readonly name: string;
  readonly type: ScalarType;
  readonly offset: number;
}

/** One axis of the work-group size. With a `specId`, the size is only the default. */
export interface GroupAxis {
  readonly size: number | undefined;
  readonly specId: number | undefined;
}

export interface KernelInterface {
  /** In order of set and binding. */
  readonly buffers: BufferSlot[];
  /** In order of declaration. */
  readonly scalars: PushScalar[];
  readonly groupSize: GroupAxis[];
}

const useRecord = "`kclock run` supplies buffers and scalars; profile your own program with `kclock record`";

/** Vulkan's push constants have a few hundred bytes. */
const maxPushScalars = 4096;

export function reflect(module: SpirvModule, entry: EntryPoint): KernelInterface {
  const types = new Layouts(module);
  const variables = variablesOf(module, entry);
  const inStorage = (...classes: number[]) =>
    variables.filter((variable) => classes.includes(variable.word(3)));
  const [opaque] = inStorage(StorageClass.UniformConstant);
  if (opaque) {
    throw unsupported(
      `the kernel's "${types.nameOf(opaque)}" is an image or a sampler`,
      opaque.place,
      useRecord,
    );
  }
  const buffers = inStorage(StorageClass.Uniform, StorageClass.StorageBuffer)
    .flatMap((variable) => types.buffersOf(variable))
    .sort((a, b) => a.set - b.set || a.binding - b.binding || a.element - b.element);
  // Several variables may be views of one binding.
  const isFirstView = (slot: BufferSlot, index: number) =>
    index ===
    buffers.findIndex((other) =>
      (["set", "binding", "element"] as const).every((key) => other[key] === slot[key]),
    );
  const [pushConstants] = inStorage(StorageClass.PushConstant);
  return {
    buffers: buffers.filter(isFirstView),
    scalars: pushConstants ? types.scalarsOf(types.pointee(pushConstants), "", 0) : [],
    groupSize: groupSizeOf(module, entry),
  };
}

/** Those that the entry point uses, and those that none does: the source declares them, so users count them. */
function variablesOf(module: SpirvModule, entry: EntryPoint): Instruction[] {
  const usesOf = ({ functionId }: EntryPoint) => {
    const used = new Set<Id>([functionId]);
    for (const id of used) {
      for (const instruction of module.functions.get(id)?.instructions ?? []) {
        instruction.forEachUse((operand) => used.add(operand));
      }
    }
    return used;
  };
  const own = usesOf(entry);
  const others = entryPoints(module).map(usesOf);
  return module.all(Op.Variable).filter((variable) => {
    const id = variable.word(2);
    const isUnused = !others.some((used) => used.has(id));
    return own.has(id) || (isUnused && variable.word(3) !== StorageClass.UniformConstant);
  });
}

function groupSizeOf(module: SpirvModule, entry: EntryPoint): GroupAxis[] {
  const specIds = module.decorated(Decoration.SpecId);
  const axisOf = (id: Id): GroupAxis => {
    const definition = module.definition(id);
    const hasValue = definition?.opcode === Op.Constant || definition?.opcode === Op.SpecConstant;
    return { size: hasValue ? definition.word(3) : undefined, specId: specIds.get(id) };
  };
  // The built-in constant overrides any execution mode.
  const [builtIn] = [...module.decorated(Decoration.BuiltIn)].find(
    ([, kind]) => kind === BuiltIn.WorkgroupSize,
  ) ?? [0];
  const composite = module.definition(builtIn);
  if (composite && composite.opcode !== Op.Variable)
    return [3, 4, 5].map((word) => axisOf(composite.word(word)));
  for (const mode of executionModes(module, entry.functionId)) {
    const axes = () => [3, 4, 5].map((word) => mode.word(word));
    if (mode.word(2) === ExecutionMode.LocalSizeId) return axes().map(axisOf);
    if (mode.word(2) === ExecutionMode.LocalSize) return axes().map((size) => ({ size, specId: undefined }));
  }
  throw malformed("the entry point has no work-group size", entry.instruction.place);
}

class Layouts {
  private readonly names: Map<Id, string>;

  constructor(private readonly module: SpirvModule) {
    this.names = debugNames(module);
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
    return this.part(pointer, 3);
  }

  buffersOf(variable: Instruction): BufferSlot[] {
    const type = this.pointee(variable);
    const name = this.nameOf(variable);
    if (type.opcode === Op.TypeRuntimeArray) {
      throw unsupported(`the kernel's "${name}" is an unsized array of buffers`, variable.place, useRecord);
    }
    const isArray = type.opcode === Op.TypeArray;
    const block = isArray ? this.part(type, 2) : type;
    const decoration = (kind: number) => this.module.decorated(kind).get(variable.word(2)) ?? 0;
    const isBufferBlock = this.module.decorated(Decoration.BufferBlock).has(block.word(1));
    const slot = {
      set: decoration(Decoration.DescriptorSet),
      binding: decoration(Decoration.Binding),
      isUniform: variable.word(3) === StorageClass.Uniform && !isBufferBlock,
      minBytes: this.bytesOf(block),
    };
    if (!isArray) return [{ ...slot, name, element: 0 }];
    return this.indices(type).map((element) => ({ ...slot, name: `${name}[${element}]`, element }));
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
    const stride = this.memberDecoration(owner, member.index, Decoration.MatrixStride) ?? 0;
    const isRowMajor = this.memberDecoration(owner, member.index, Decoration.RowMajor) !== undefined;
    return this.indices(member.type).flatMap((column) =>
      this.scalarsOf(this.part(member.type, 2), `${name}[${column}]`, 0).map((scalar, row) => {
        const [major, minor] = isRowMajor ? [row, column] : [column, row];
        return { ...scalar, offset: offset + major * stride + minor * scalar.type.bytes };
      }),
    );
  }

  /** A lower bound: what is not certain counts as nothing. */
  private bytesOf(type: Instruction): number {
    if (type.opcode === Op.TypeStruct) {
      return Math.max(0, ...this.members(type).map((member) => member.offset + this.bytesOf(member.type)));
    }
    if (type.opcode !== Op.TypeVector && type.opcode !== Op.TypeArray) {
      return scalarTypeOf(this.module, type.word(1))?.bytes ?? 0;
    }
    return ((this.lengthOf(type) ?? 1) - 1) * this.strideOf(type) + this.bytesOf(this.part(type, 2));
  }

  private members(struct: Instruction) {
    const names = this.module.all(Op.MemberName).filter((name) => name.word(1) === struct.word(1));
    return Array.from({ length: struct.length - 2 }, (_, index) => ({
      index,
      name: names.find((name) => name.word(2) === index)?.string(3) ?? `member ${index}`,
      type: this.part(struct, 2 + index),
      offset: this.memberDecoration(struct, index, Decoration.Offset) ?? 0,
    }));
  }

  private memberDecoration(struct: Instruction, member: number, kind: number): number | undefined {
    const found = this.module
      .all(Op.MemberDecorate)
      .find(
        (decorate) =>
          decorate.word(1) === struct.word(1) && decorate.word(2) === member && decorate.word(3) === kind,
      );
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
