/** `docs/internals/messages.md`, from the definitions of the messages. */

import { backlogHead } from "../../src/capture/channel/messages/shared.js";
import type { EnumerationForm, Form, PlainForm, StructureForm } from "../../src/capture/channel/wire.js";
import { code, table } from "./markdown.js";
import {
  allEnumerations,
  allMessages,
  type DefinedMessage,
  messageGroups,
  structuresIn,
  structuresOf,
} from "./message-catalogue.js";
import { plainTypes } from "./message-structs.js";

const plainForms: Record<PlainForm["is"], [bytes: string, inTypeScript: string]> = {
  u32: ["4 bytes", "number"],
  u64: ["8 bytes", "bigint"],
  f32: ["4 bytes", "number"],
  flag: ["A `u32`, 0 or 1", "boolean"],
  triple: ["Three `u32`, for x, y and z", "[number, number, number]"],
  text: ["A length, then that many bytes of UTF-8", "string"],
  bytes: ["A length, then that many bytes", "Uint8Array"],
  borrowed: ["As `bytes`. The shim does not copy it if it is the last field", "Uint8Array"],
};

const linkTo = (name: string) => `[${name}](#${name.toLowerCase()})`;

function typeName(form: Form): string {
  if ("name" in form) return linkTo(form.name);
  if ("item" in form) return `${form.is === "list" ? "list of" : "optional"} ${typeName(form.item)}`;
  return form.is;
}

function fieldTable({ fields }: StructureForm): string {
  const rows = Object.entries(fields).map(([key, [type, meaning]]) => [
    code(key),
    typeName(type.form),
    meaning,
  ]);
  return table([["Field", "Type", "Meaning"], ...rows]);
}

function messageSection({ kind, form, answer }: DefinedMessage): string[] {
  const answering = answer ? [`**Answer:** ${typeName(answer[0].form)}. ${answer[1]}`] : [];
  return [`### ${form.name}`, `Kind ${kind}. ${form.about}`, fieldTable(form), ...answering];
}

const structureSection = (form: StructureForm) => [`#### ${form.name}`, form.about, fieldTable(form)];

function enumerationSection({ name, about, meanings }: EnumerationForm): string[] {
  const rows = Object.entries(meanings).map(([key, meaning], index) => [`${index}`, code(key), meaning]);
  return [`### ${name}`, about, table([["Value", "Name", "Meaning"], ...rows])];
}

/** Each structure follows the first message that has it. */
function groupSections(): string[] {
  const shown = new Set<Form>(allMessages.map(({ form }) => form));
  const isNew = (form: Form) => !shown.has(form) && shown.add(form);
  return Object.entries(messageGroups).flatMap(([title, messages]) => [
    `## ${title}`,
    ...messages.flatMap((message) => [
      ...messageSection(message),
      ...structuresOf(message).reverse().filter(isNew).flatMap(structureSection),
    ]),
  ]);
}

const types = table([
  ["Type", "On the wire", "In TypeScript", "In C++"],
  ...(Object.keys(plainForms) as PlainForm["is"][]).map((name) => {
    const [bytes, inTypeScript] = plainForms[name];
    return [name, bytes, code(inTypeScript), code(plainTypes[name])];
  }),
  ["list of T", "A count, then that many of T", code("T[]"), code("std::vector<T>")],
  [
    "optional T",
    "A flag, then a T if it is 1",
    `${code("T")} or ${code("undefined")}`,
    code("std::optional<T>"),
  ],
  ["A structure", "Its fields, in order", "An object", "A struct"],
  ["An enumeration", "A `u32`", code("number"), "An `enum class`"],
]);

const introduction = `# The channel's messages

<!-- Generated from src/capture/channel/messages by \`npm run generate\`. -->

A shim is the library that kclock puts into a recorded program. It tells kclock what the program does, in messages over a
Unix socket. Some messages are questions, and the shim then waits for kclock's answer. kclock never speaks first.

A connection serves one device. A typical one goes like this:

1. ${linkTo("Hello")}.
2. The API's question about the device, such as ${linkTo("VulkanDevice")}.
3. For each kernel, the API's question about it, such as ${linkTo("VulkanKernel")}, and then ${linkTo("Use")}.
4. While the program runs, batches of ${linkTo("Launch")} and ${linkTo("Slots")}, each ended by ${linkTo("Released")}.
5. ${linkTo("Closing")}.

Kernels that record themselves through the header have [three messages of their own](#the-header) for steps 2 to 5.

If kclock gives no answer, or ends the connection, the shim goes on with a blank answer: zeros, empty lists and absent
values. Every question is put so that a blank answer means "record nothing".

## Changing a message

Each message is defined once, in \`src/capture/channel/messages/\`, with a name, a type and a meaning for each field. Edit it
there and run \`npm run generate\`, which rewrites this page and the shims' structs in
\`native/channel/messages.generated.hpp\`. Shims and kclock always come from one package, so any message may change.

- **A shim** fills a struct field by field, and gives it to \`Channel::tell\` or \`Channel::ask\`. A field that it leaves alone
  is blank.
- **kclock** lists a handler for it, \`on(message, (fields) => answer)\`. TypeScript derives the types of both from the
  definition.

## On the wire

A message is a frame: its kind, the length of the rest, and then its fields in order, with no padding. An answer is a frame
of the question's kind. Kinds, lengths and counts have 32 bits, and all numbers are little-endian. A frame that is shorter
or longer than its fields is an error, and ends the connection.

${types}`;

export function messagesPage(): string {
  const backlog = [
    "## The backlog",
    "While kclock is stopped, a shim writes its frames to the file that `Hello` named. That file begins with one structure.",
    ...structuresIn(backlogHead.form).flatMap((form) => [`### ${form.name}`, fieldTable(form)]),
  ];
  const enumerations = ["## Enumerations", ...allEnumerations.flatMap(enumerationSection)];
  return `${[introduction, ...groupSections(), ...backlog, ...enumerations].join("\n\n")}\n`;
}
