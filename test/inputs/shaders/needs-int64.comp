// Invalid in a program that has not enabled shaderInt64, which shows that validation is on.
#version 450
#extension GL_ARB_gpu_shader_int64 : require

layout(local_size_x = 1) in;
layout(binding = 0) buffer Cells { uint cells[]; };

void main() { cells[0] = uint(uint64_t(cells[1]) * cells[2] >> 32); }
