// Stands before DPC++'s sycl.hpp, and includes only those of its parts that the tests use.

#pragma once

#include <sycl/atomic_ref.hpp>
#include <sycl/backend.hpp>
#include <sycl/backend/opencl.hpp>
#include <sycl/detail/core.hpp>
#include <sycl/ext/oneapi/free_function_queries.hpp>
#include <sycl/group_barrier.hpp>
#include <sycl/properties/all_properties.hpp>
#include <sycl/sub_group.hpp>
#include <sycl/usm.hpp>
