// Prints what a program can find out about the driver's functions: symbols SYMBOL...

#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <string>

int main(int count, char** words) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
  const auto find = reinterpret_cast<decltype(&cuGetProcAddress)>(dlsym(driver, "cuGetProcAddress_v2"));
  for (int index = 1; index < count; index++) {
    const std::string symbol = words[index], name = symbol.substr(0, symbol.find('_'));
    std::printf("%s", symbol.c_str());
    for (void* const scope : {driver, RTLD_DEFAULT}) {
      dlerror();
      const bool isFound = dlsym(scope, symbol.c_str());
      std::printf(isFound ? " found" : dlerror() ? " absent" : " null");
    }
    for (const int version : {11030, 12000, 12080, 13000}) {
      void* function = nullptr;
      const CUresult result = find(name.c_str(), &function, version, 0, nullptr);
      std::printf(" %d:%d", result, function != nullptr);
    }
    std::puts("");
  }
}
