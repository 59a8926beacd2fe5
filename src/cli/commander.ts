/** Importing a CommonJS package makes Node start a lexer, which alone would double the time of `--help`. */

import { createRequire } from "node:module";
import type * as typed from "@commander-js/extra-typings";

export const require = createRequire(import.meta.url);

export const { Command, CommanderError, InvalidArgumentError, Option }: typeof typed = require("commander");
