// The submissions of one context that have not been reported yet. An event after each tells when it has
// finished. The caller holds the context's lock, and has made it current.
#pragma once

#include <list>

#include "launch.hpp"

namespace kclock {

class Flight {
 public:
  using Ticket = std::list<Submission>::iterator;

  // A submission is entered before the driver gets it, so that nothing can run unknown to us.
  Ticket enter(StreamId stream, bool isGraph, bool startsEarly, std::vector<Launch> launches);
  // For one that the driver refused.
  void withdraw(Ticket ticket);
  // Null if the driver has none to give.
  cu::Event takeEvent(bool isTimed);

  // Moves what has finished aside. False if the device has failed.
  bool poll();
  std::list<Submission> takeFinished();

  // The last submission of each stream that may have begun by the latest poll.
  using Front = std::vector<std::pair<StreamId, uint64_t>>;
  Front front() const;
  bool hasPassed(const Front& front) const;

  bool isRunning() const { return !streams_.empty(); }
  bool isEmpty() const { return streams_.empty() && finished_.empty(); }
  uint64_t entered() const { return entered_; }
  uint32_t wantedLaunches() const;

 private:
  void settle(Submission& submission, bool hasRun);

  std::map<StreamId, std::list<Submission>> streams_;
  std::list<Submission> finished_;
  std::vector<cu::Event> spareEvents_[2];
  uint64_t entered_ = 0;
};

}  // namespace kclock
