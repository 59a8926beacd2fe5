// `nvrtc FILE OPTION...` compiles CUDA as a program would at run time, and prints the PTX.

#include <cstddef>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

// Declared here, so that linting needs no CUDA toolkit. Each returns 0 on success.
extern "C" {
int nvrtcCreateProgram(void** program, const char* source, const char* name, int, const char**, const char**);
int nvrtcCompileProgram(void* program, int count, const char* const* options);
int nvrtcGetProgramLogSize(void* program, size_t* size);
int nvrtcGetProgramLog(void* program, char* log);
int nvrtcGetPTXSize(void* program, size_t* size);
int nvrtcGetPTX(void* program, char* ptx);
}

static std::string textOf(void* program, int (*get_size)(void*, size_t*), int (*get)(void*, char*)) {
  size_t size = 0;
  get_size(program, &size);
  std::string text(size, '\0');
  get(program, text.data());
  return text.c_str();
}

int main(int count, char** words) {
  std::ifstream file(words[1]);
  const std::string source(std::istreambuf_iterator<char>(file), {});
  void* program = nullptr;
  if (nvrtcCreateProgram(&program, source.c_str(), words[1], 0, nullptr, nullptr) != 0) return 1;
  const int status = nvrtcCompileProgram(program, count - 2, words + 2);
  std::cerr << textOf(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  if (status != 0) return 1;
  std::cout << textOf(program, nvrtcGetPTXSize, nvrtcGetPTX);
}
