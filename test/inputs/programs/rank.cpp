// One rank of an MPI job: it joins the job, runs the command that it is given, and waits for the other ranks.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cstdio>

// MPICH's interface, which its ABI fixes. Debian's mpich has the library and not the header.
extern "C" {
int MPI_Init(int*, char***);
int MPI_Comm_size(int, int*);
int MPI_Barrier(int);
int MPI_Finalize();
}
constexpr int world = 0x44000000;

int main(int count, char** arguments) {
  int size = 0;
  MPI_Init(&count, &arguments);
  MPI_Comm_size(world, &size);
  std::printf("one of %d ranks\n", size);
  std::fflush(stdout);

  pid_t child = 0;
  int status = 1;
  if (posix_spawnp(&child, arguments[1], nullptr, nullptr, arguments + 1, environ) == 0)
    waitpid(child, &status, 0);
  MPI_Barrier(world);
  MPI_Finalize();
  return status == 0 ? 0 : 1;
}
