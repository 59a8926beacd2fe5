/** Branches, calls and sleep. */

import { type Decoder, itemsOf, type Semantics, type Step } from "./decoder.ts";
import { defined, eachLane, groupLanes } from "./lanes.ts";
import { windows } from "./memory.ts";
import { u32, u64 } from "./numbers.ts";
import { targetsOf } from "./order.ts";
import type { Operand, Routine, Variable } from "./syntax.ts";
import { systemCalls } from "./system-calls.ts";
import { fail } from "./tokens.ts";
import { Frame, type Path } from "./warp.ts";

/** Where a lane keeps a `.param` variable of a frame. */
function bytesOf({ warp }: Path, lane: number, frame: Frame, { address, bytes }: Variable) {
  return warp.stackOf(lane, frame.end).slice(windows.local + frame.address + address, bytes);
}

function copy(from: Uint8Array, to: Uint8Array) {
  if (from.length !== to.length) fail(`a parameter of ${to.length} bytes is given ${from.length}`);
  to.set(from);
}

/** Moves one argument into a callee's frame, or one result out of it. `path` is in the caller's frame. */
function passing(it: Decoder, actual: Operand, formal: Variable, isResult: boolean) {
  if (formal.space === "reg") {
    const outer = isResult ? it.write(actual) : it.read(actual, formal.type);
    return (path: Path, lane: number, callee: Frame) => {
      const inner = callee.register(callee.code.registerIndex(formal, formal.name));
      if (isResult) outer(path)[lane] = inner[lane];
      else inner[lane] = outer(path)[lane];
    };
  }
  const variable = it.meaningOf(actual);
  if (variable?.kind === "variable" && variable.space === "param") {
    return (path: Path, lane: number, callee: Frame) => {
      // The callee's first, since that may move the stack.
      const [inner, outer] = [bytesOf(path, lane, callee, formal), bytesOf(path, lane, path.frame, variable)];
      if (isResult) copy(inner, outer);
      else copy(outer, inner);
    };
  }
  const value = isResult ? it.write(actual) : it.read(actual, formal.type);
  return (path: Path, lane: number, callee: Frame) => {
    const [stack, address] = [
      path.warp.stackOf(lane, callee.end),
      windows.local + callee.address + formal.address,
    ];
    if (isResult) value(path)[lane] = stack.load(address, formal.type.bits);
    else stack.store(address, formal.type.bits, defined(value(path), lane, "the argument"));
  };
}

function callOf(it: Decoder, routine: Routine, results: Operand[], args: Operand[]): Step {
  if (args.length !== routine.parameters.length || results.length !== routine.results.length) {
    fail(`the call does not match ${routine.name}`);
  }
  const inward = args.map((actual, index) => passing(it, actual, routine.parameters[index], false));
  const outward = results.map((actual, index) => passing(it, actual, routine.results[index], true));
  const code = it.code.callee(routine);
  return (path, lanes) => {
    const { frame, pc } = path;
    const key = `${pc} ${routine.name}`;
    const takeResults: Step = (back, returning) => {
      for (const pass of outward) eachLane(returning, (lane) => pass(back, lane, callee));
    };
    const callee: Frame = frame.callees.get(key) ?? new Frame(code, { frame, pc: pc - 1, takeResults });
    frame.callees.set(key, callee);
    eachLane(lanes, (lane) => {
      for (const register of callee.registers) register[lane] = undefined;
      for (const pass of inward) pass(path, lane, callee);
    });
    path.split(lanes).goTo(callee, 0);
  };
}

function systemCallOf(it: Decoder, routine: Routine, results: Operand[], args: Operand[]): Step {
  const act = systemCalls[routine.name] ?? fail(`${routine.name} is declared but not defined`);
  const placeOf = ({ frame }: Path, operand: Operand) =>
    windows.local + frame.address + (it.meaningOf(operand) as Variable).address;
  return (path, lanes) =>
    eachLane(lanes, (lane) => {
      const stack = path.warp.stackOf(lane, path.frame.end);
      const values = args.map((arg, index) => {
        const { type } = routine.parameters[index];
        const isInMemory = (it.meaningOf(arg) as Variable | undefined)?.space === "param";
        return Number(
          isInMemory ? stack.load(placeOf(path, arg), type.bits) : it.read(arg, type)(path)[lane],
        );
      });
      const result = BigInt(act(path, lane, values));
      if (results.length > 0) stack.store(placeOf(path, results[0]), routine.results[0].type.bits, result);
    });
}

function call(it: Decoder): Step {
  it.take("uni");
  const hasResults = it.operands[0].kind === "list";
  const results = hasResults ? itemsOf(it.operands[0]) : [];
  const [target, list] = it.operands.slice(hasResults ? 1 : 0);
  const args = list?.kind === "list" ? list.items : [];
  const addresses = it.read(target, u64);
  const steps = new Map<bigint, Step>();
  return (path, lanes) => {
    const column = addresses(path);
    for (const [address, group] of groupLanes(lanes, (lane) => defined(column, lane, "the function"))) {
      const routine = it.code.module.routineAt(address);
      const step = steps.get(address) ?? (routine.body ? callOf : systemCallOf)(it, routine, results, args);
      steps.set(address, step);
      step(path, group);
    }
  };
}

/** `.uni` promises that all lanes of a path go the same way. */
function uniformity(it: Decoder): Step {
  const isPromised = it.take("uni");
  return (path, lanes) => {
    if (isPromised && lanes !== path.lanes) fail("lanes diverge at a branch marked .uni");
  };
}

export const control: Semantics = {
  call,
  bra(it) {
    const [[target], check] = [targetsOf(it.source), uniformity(it)];
    return (path, lanes) => {
      check(path, lanes);
      path.split(lanes).pc = target;
    };
  },
  brx(it) {
    it.need("idx");
    it.take("uni");
    const [targets, indices] = [targetsOf(it.source), it.read(it.operands[0], u32)];
    return (path, lanes) => {
      const column = indices(path);
      for (const [index, group] of groupLanes(lanes, (lane) => defined(column, lane, "the index"))) {
        path.split(group).pc = targets[Number(index)] ?? fail(`there is no branch target ${index}`);
      }
    };
  },
  ret(it) {
    it.take("uni");
    return (path, lanes) => {
      const { caller } = path.frame;
      if (!caller) return path.warp.exit(path, lanes);
      const back = path.split(lanes);
      back.goTo(caller.frame, caller.pc + 1);
      back.from = caller.pc;
      caller.takeResults(back, lanes);
    };
  },
  exit: () => (path, lanes) => path.warp.exit(path, lanes),
  trap: () => () => fail("the kernel trapped"),
  /** Exactly as long as asked, by the lane that asks for most. */
  nanosleep(it) {
    const durations = it.read(it.operands[0], it.type());
    return (path, lanes) => {
      const column = durations(path);
      const ns = Math.max(
        ...groupLanes(lanes, (lane) => Number(defined(column, lane, "the duration"))).keys(),
      );
      path.warp.cycle += Math.round((ns * path.warp.block.launch.gpu.settings.hertz) / 1e9);
    };
  },
};
