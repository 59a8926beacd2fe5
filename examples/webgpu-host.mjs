// Runs the WGSL file that it is given in 64 work-groups, and prints the sum of the 4,096 words that those write.

import { readFileSync } from "node:fs";
import { create, globals } from "webgpu";

const { GPUBufferUsage, GPUMapMode } = globals;
const [groups, size] = [64, 4 * 4096];

// Dawn keeps the names of functions, and so of zones, only with this toggle.
const gpu = create(["enable-dawn-features=disable_symbol_renaming"]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice();

const module = device.createShaderModule({ code: readFileSync(process.argv[2], "utf8") });
const pipeline = device.createComputePipeline({ layout: "auto", compute: { module } });
const results = device.createBuffer({ size, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC });
const readable = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
const entries = [{ binding: 0, resource: { buffer: results } }];

const encoder = device.createCommandEncoder();
const pass = encoder.beginComputePass();
pass.setPipeline(pipeline);
pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
pass.dispatchWorkgroups(groups);
pass.end();
encoder.copyBufferToBuffer(results, 0, readable, 0, size);
device.queue.submit([encoder.finish()]);

await readable.mapAsync(GPUMapMode.READ);
const sum = new Uint32Array(readable.getMappedRange()).reduce((a, b) => a + b);
process.stdout.write(`${sum}\n`);
device.destroy();
