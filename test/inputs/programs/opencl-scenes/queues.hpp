// Scenes in which launches are held back, or come from other threads.
#pragma once

#include <atomic>

#include "stage.hpp"

namespace {

// One kernel object, launched from four threads into queues that are out of order where the driver has that.
void threads(int) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  std::vector<std::thread> all;
  for (size_t groups = 1; groups <= 4; groups++) {
    all.emplace_back([=] {
      cl_command_queue own =
          clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr);
      if (!own) own = clCreateCommandQueue(context, device, 0, nullptr);
      std::vector<cl_event> events;
      for (int round = 0; round < 25; round++) events.push_back(launch(kernel, groups, own));
      require(clFlush(own));
      for (const cl_event event : events) poll(event);
    });
  }
  for (std::thread& thread : all) thread.join();
}

// A layer that waits for a launch, or makes one wait for another, never gets as far as opening the gate.
void gate(int) {
  const cl_program program = build(tallySource);
  const cl_event opened = clCreateUserEvent(context, nullptr);
  const cl_command_queue held = clCreateCommandQueue(context, device, 0, nullptr);
  const cl_kernel kernel = kernelOf(program);
  launch(kernel, 1, held, opened);
  clFlush(held);
  const cl_mem other = clCreateBuffer(context, 0, words * 4, nullptr, nullptr);
  require(clSetKernelArg(kernel, 0, sizeof other, &other));
  launch(kernel, 2);
  require(clFinish(queue));
  clSetUserEventStatus(opened, CL_COMPLETE);
  require(clFinish(held));
}

// All the launches are in flight at once.
void backlog(int count) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  const cl_event opened = clCreateUserEvent(context, nullptr);
  for (int index = 0; index < count; index++) launch(kernel, 1, queue, opened);
  clSetUserEventStatus(opened, CL_COMPLETE);
}

// Each launch is made by the driver's call at the end of the one before.
void callbacks(int count) {
  static const cl_kernel kernel = kernelOf(build(tallySource));
  static const cl_event last = clCreateUserEvent(context, nullptr);
  static std::atomic<int> left = count;
  static void (*const step)(cl_event, cl_int, void*) = [](cl_event, cl_int, void*) {
    if (left-- == 0) return require(clSetUserEventStatus(last, CL_COMPLETE));
    require(clSetEventCallback(launch(kernel, 2), CL_COMPLETE, step, nullptr));
    require(clFlush(queue));
  };
  step(nullptr, CL_COMPLETE, nullptr);
  poll(last);
}

void queueProperty(int) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  for (const cl_bool isOn : {CL_TRUE, CL_FALSE}) {
    cl_command_queue_properties earlier;
    require(clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, isOn, &earlier));
    const cl_event event = launch(kernel, 1);
    require(clFinish(queue));
    std::cout << "was " << earlier << ", timed "
              << (bytesOf(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START) != "none") << '\n';
  }
}

const Scenes queueScenes = {
    {"threads", threads},
    {"gate", gate},
    {"backlog", backlog},
    {"callbacks", callbacks},
    {"queue-property", queueProperty},
};

}  // namespace
