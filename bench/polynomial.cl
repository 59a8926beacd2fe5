// Arithmetic alone: one load and one store for each work-item.

kernel void polynomial(global float* values, uint degree) {
  const float x = values[get_global_id(0)];
  float sum = 0;
  for (uint term = 0; term < degree; term++) sum = sum * x + 0.5f;
  values[get_global_id(0)] = sum;
}
