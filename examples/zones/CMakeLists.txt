# cmake -S . -B build $(kclock flags --cmake) && cmake --build build

cmake_minimum_required(VERSION 3.16)
project(primes C)

find_package(kclock 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(primes primes.c)
target_link_libraries(primes kclock::kclock Threads::Threads)
