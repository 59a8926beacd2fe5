export type { CaptureState as Session } from "./state.js";
