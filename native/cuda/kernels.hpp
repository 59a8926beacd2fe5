// The kernels of one context: their numbers, what kclock wants of them, and their switches. The caller holds
// the context's lock, and has made it current.
#pragma once

#include "connection.hpp"
#include "launch.hpp"
#include "rings.hpp"

namespace kclock {

class Kernels {
 public:
  // With an obstacle, no kernel is recorded.
  Kernels(Connection& connection, Rings& rings, Obstacle obstacle)
      : connection_(connection), rings_(rings), obstacle_(obstacle) {}

  // The launches that matter to us, each with its choice.
  std::vector<Launch> choose(const std::vector<Dispatch>& dispatches, StreamId stream, bool isProfiling);
  // Puts the writes that the launches need into their stream.
  void setSwitches(Submission& submission, cu::Stream stream);
  void forget(const Image& image);

  // Kernels with probes have the numbers below this.
  uint32_t probedCount() const { return nextProbed_; }

 private:
  struct OfImage {
    std::shared_ptr<LinkState> link;
    std::unordered_map<std::string, std::shared_ptr<KernelState>> kernels;
  };

  std::shared_ptr<KernelState> kernelOf(const Entry& entry);
  std::shared_ptr<LinkState> makeLink(const Image& image);
  Treatment introduce(const KernelState& kernel, const Entry& entry);
  void select(std::vector<Launch>& launches, StreamId stream);
  void write(const KernelState& kernel, bool isOn, cu::Stream stream);

  Connection& connection_;
  Rings& rings_;
  Obstacle obstacle_;
  std::map<std::shared_ptr<const Image>, OfImage, std::less<>> images_;
  uint32_t nextProbed_ = 0, nextOther_ = maxKernels;
};

}  // namespace kclock
