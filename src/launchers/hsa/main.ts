/** The launcher process. It does one job and ends. */

import { serveJob } from "../serve.js";
import { listGpus } from "./agents.js";

serveJob({ list: listGpus });
