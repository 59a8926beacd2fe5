/** The launcher process. It does one job and ends. */

import { serveJob } from "../serve.js";
import { jobs } from "./jobs.js";

serveJob(jobs);
