/** Rewrites the generated files. With `--check`, changes nothing and fails if one is out of date. */

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { featuresPage } from "./generate/features-page.js";
import { headerLayout } from "./generate/header-layout.js";
import { withParts } from "./generate/markdown.js";
import { messageStructs } from "./generate/message-structs.js";
import { messagesPage } from "./generate/messages-page.js";
import { nativeHeader } from "./generate/native-header.js";
import { spirvGrammar } from "./generate/spirv-grammar.js";
import { targetTables } from "./generate/target-tables.js";
import { conda, root } from "./tools.js";

const clockPage = "docs/reference/clock-header.md";

const outputs = {
  "src/languages/spirv/core/grammar.generated.ts": spirvGrammar(
    join(conda.vulkan.prefix, "include/spirv/unified1"),
  ),
  "native/channel/protocol.generated.hpp": nativeHeader(),
  "native/channel/messages.generated.hpp": messageStructs(),
  "docs/internals/messages.md": messagesPage(),
  "include/kclock/detail/zones/layout.generated.h": headerLayout(),
  "docs/features.md": featuresPage(),
  [clockPage]: withParts(readFileSync(join(root, clockPage), "utf8"), targetTables),
};

for (const [name, content] of Object.entries(outputs)) {
  const file = join(root, name);
  if (!process.argv.includes("--check")) {
    writeFileSync(file, content);
  } else if (!existsSync(file) || readFileSync(file, "utf8") !== content) {
    process.stderr.write(`${name} is out of date: run \`npm run generate\`\n`);
    process.exitCode = 1;
  }
}
