// Records the launches of one context.
//
// A launch never waits for the device. A thread of ours works in rounds: it marks how far probes have
// claimed, waits for the launches that had begun by then, and sends the lines before the mark with the
// launches that have finished. src/capture/cuda/assembler.ts says how those are matched.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "driver.hpp"
#include "flight.hpp"
#include "kernels.hpp"

namespace kclock {

class Recorder : public std::enable_shared_from_this<Recorder> {
 public:
  Recorder(cu::Context context, cu::Device device, Obstacle obstacle);

  // Gives a ticket if the submission is to be followed. `finish` must then come after the program's call.
  std::optional<Flight::Ticket> begin(const std::vector<Dispatch>& dispatches, cu::Stream stream,
                                      bool isGraph, bool startsEarly, bool isProfilerOn);
  void finish(Flight::Ticket ticket, cu::Stream stream, bool wasAccepted);

  // The program has waited for the device. If the buffer may be filling up, it waits for us too.
  void afterWait();
  // Waits a limited time for all that has finished to be sent, and with `awaitsDevice` for the rest to
  // finish.
  void drain(bool awaitsDevice);
  // Until the result is destroyed, our thread does not touch the context.
  std::unique_lock<std::timed_mutex> pause();
  // The process is exiting. Unless something is still running, a later exit handler's launches are recorded.
  void flush();
  // The context is about to go.
  void close();
  // The context has gone, during a pause.
  void abandon();
  void forget(const Image& image);
  cu::Context context() const { return context_; }
  // False if the context has been destroyed behind our back, and the buffer with it.
  bool isCurrent() const { return idOf(context_) == contextId_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  bool isFilling() const { return unreadLines_ > rings_.lines() / 4; }
  void catchUp(bool despiteRoom);
  void giveUp();
  void sayFarewell();
  void run();
  bool advance();
  bool mark();
  bool report();
  bool announceFinished();
  void announce(const Submission& submission, const std::vector<uint64_t>& dropped);

  const cu::Context context_;
  const unsigned long long contextId_ = idOf(context_);
  Connection connection_;

  // Held by whoever reads the rings. It is taken before `mutex_`.
  std::timed_mutex reading_;
  Rings rings_;
  // The round under way waits for this.
  std::optional<Flight::Front> awaited_;
  // Nothing ran while the mark was taken, so this round leaves nothing over.
  bool isQuiet_ = false;
  std::list<Submission> finished_;
  uint64_t announcedLines_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  Kernels kernels_;
  Flight flight_;
  // How many submissions there had been at the last mark, and at that of the last quiet round to be sent.
  uint64_t marked_ = 0, sent_ = 0;
  uint64_t unreadLines_ = 0;
  uint32_t draining_ = 0;
  // A wait for the round under way has timed out, so the program's own work may be holding it back.
  bool isStalled_ = false;
  bool hasThread_ = false, isClosed_ = false, isLost_ = false, lackedMemory_ = false;
};

}  // namespace kclock
