// Scenes in which the process forks or ends.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "stage.hpp"

namespace {

// Only a driver without threads can go on in a child. That launches a kernel of its parent's, and one of its
// own.
void forkedChild(int) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  launch(kernel, 1);
  require(clFinish(queue));
  if (fork() == 0) {
    launch(kernel, 2);
    launch(kernelOf(build(tallySource), "twice"), 1);
    showBuffer();
    _exit(0);
  }
  wait(nullptr);
}

// Its exit handler is older than the first launch, and so runs after any that the layer adds then.
void lastWords(int) {
  static const cl_kernel kernel = kernelOf(build(tallySource));
  std::atexit([] {
    launch(kernel, 1);
    clFinish(queue);
  });
  launch(kernel, 1);
}

void crash(int) {
  launch(kernelOf(build(tallySource)), 2);
  showBuffer();
  std::abort();
}

const Scenes processScenes = {
    {"forked-child", forkedChild},
    {"last-words", lastWords},
    {"crash", crash},
};

}  // namespace
