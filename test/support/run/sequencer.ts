import { BaseSequencer } from "vitest/node";

/** The unit tests, which are mostly short, come last. No long file is then left to run alone at the end. */
export class UnitsLast extends BaseSequencer {
  async sort(files) {
    const isUnit = ({ moduleId }) => moduleId.includes("/test/unit/");
    return (await super.sort(files)).toSorted((a, b) => isUnit(a) - isUnit(b));
  }
}
