/** The launcher process. It does one job and ends. */

import { serveJob } from "../process.js";
import { listGpus } from "./agents.js";

serveJob({ list: listGpus });
