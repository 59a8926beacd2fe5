/** The modules and libraries that a CUDA program loads: what the shim is offered in their place, and why. */

import { KclockError } from "../../../base/diagnostic.js";
import { digest } from "../../../base/files.js";
import { headerPrefix } from "../../../records/header-buffer.js";
import type { Field, FieldReader } from "../../channel/protocol.js";
import { explainRefusal } from "../../channel/refusals.js";
import { editors } from "../../recorders.js";
import { reasonOf, type ShimKernel } from "../backend.js";
import type { RefusedOffer, Replacement, Wish } from "./replacement.js";

/** The editor is large, and most recordings have no CUDA. */
const loadEditor = () => import("./replacement.js");

interface Image {
  readonly digest: string;
  readonly kernels: Replacement["kernels"];
  /** For the kernels that are not among those. */
  readonly refusal: string;
  /** The symbols of those among them that record themselves. */
  readonly selfRecording?: ReadonlySet<string>;
}

const unseen: Image = {
  digest: "",
  kernels: new Map(),
  refusal: "its module was loaded through the driver's private interface, as by a CUDA runtime before 12.0",
};

export class CudaImages {
  /** By the number that the shim is told. */
  private readonly images = [unseen];
  /** A program may load one module a million times. */
  private readonly numbers = new Map<string, number>();
  /** By kernel id, since the second run of `--measure-overhead` reads no PTX. */
  private readonly shapes = new Map<string, number[]>();
  private nameOf = (symbol: string) => symbol;

  /** Answers `program`. The shim asks again, with one more refusal, while the driver dislikes the answer. */
  async add(fields: FieldReader, wish: Wish | undefined): Promise<Field[]> {
    const [shimRefusal, bytes] = [explainRefusal(fields.word()), fields.blob()];
    const options = fields.list(() => [fields.word(), fields.word()] as const);
    const refusedOffers = fields.list(
      (): RefusedOffer => ({
        error: fields.text(),
        narrowed: fields.list(() => [fields.text(), fields.word()]),
      }),
    );
    const { replacementFor, nameOf, headerKernelsOf, forcesJit, shapesCode } = await loadEditor();
    this.nameOf = nameOf;
    const known = digest(bytes);
    const device = wish?.facts.capability;
    const how = wish && [forcesJit(wish.env), options.filter(shapesCode)];
    const asked = JSON.stringify([known, shimRefusal, device, how, refusedOffers]);
    const refuse = (refusal: string) => [
      this.numberOf(asked, {
        digest: known,
        kernels: new Map(),
        refusal,
        selfRecording: headerKernelsOf(bytes, device),
      }),
    ];
    if (shimRefusal || !wish) return refuse(shimRefusal ?? "no probes were wanted");
    try {
      const load = { image: bytes, options, refusedOffers };
      const offer = await replacementFor(load, wish, (symbol) => idOf(known, symbol));
      const { kernels, dropped, shapes } = offer;
      for (const [symbol, shape] of shapes) if (shape) this.shapes.set(idOf(known, symbol), shape);
      const number = this.numberOf(asked, { digest: known, kernels, refusal: "the module's PTX lacks it" });
      const placeOf = (symbol: string) => kernels.get(symbol)?.probed?.place ?? kernels.size;
      const symbols = [...kernels.keys()].sort((a, b) => placeOf(a) - placeOf(b));
      const probed = symbols.filter((symbol) => kernels.get(symbol)?.probed).length;
      if (probed === 0) return [number];
      const texts = symbols.map((symbol) => Buffer.from(symbol));
      const jit = [offer.options.length, ...offer.options.flat(), dropped.length, ...dropped];
      return [number, offer.code, ...jit, texts.length, ...texts, probed, offer.smThreads];
    } catch (error) {
      return refuse(reasonOf(error));
    }
  }

  readKernel(fields: FieldReader): ShimKernel {
    const [image, symbol] = [this.images[fields.word()], fields.text()];
    const {
      probed,
      recordsItself = image.selfRecording?.has(symbol) || symbol.includes(headerPrefix),
      refusal = image.refusal,
    } = image.kernels.get(symbol) ?? {};
    const id = idOf(image.digest, symbol);
    const shape = new Uint8Array(Uint32Array.from(this.shapes.get(id) ?? []).buffer);
    return {
      id,
      shape,
      name: this.nameOf(symbol) || "unnamed",
      specialisation: {},
      recordsItself,
      instrument() {
        if (!probed) throw new KclockError({ code: "no-probes", message: refusal });
        return { ...probed, code: shape, abilities: editors.ptx.abilities };
      },
    };
  }

  private numberOf(asked: string, image: Image): number {
    const key = JSON.stringify([asked, image.refusal]);
    const number = this.numbers.get(key) ?? this.images.push(image) - 1;
    this.numbers.set(key, number);
    return number;
  }
}

const idOf = (image: string, symbol: string) => digest(image, symbol);
