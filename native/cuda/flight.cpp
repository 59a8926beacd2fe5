#include "flight.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "driver.hpp"

namespace kclock {

Flight::Ticket Flight::enter(StreamId stream, bool isGraph, bool startsEarly, std::vector<Launch> launches) {
  std::list<Submission>& queue = streams_[stream];
  return queue.insert(queue.end(), {stream, entered_++, isGraph, startsEarly, std::move(launches)});
}

void Flight::withdraw(Ticket ticket) {
  const auto queue = streams_.find(ticket->stream);
  settle(*ticket, false);
  queue->second.erase(ticket);
  if (queue->second.empty()) streams_.erase(queue);
}

cu::Event Flight::takeEvent(bool isTimed) {
  std::vector<cu::Event>& spare = spareEvents_[isTimed];
  cu::Event event = nullptr;
  if (spare.empty()) return driver().cuEventCreate(&event, isTimed ? 0 : cu::untimedEvent) ? nullptr : event;
  event = spare.back();
  spare.pop_back();
  return event;
}

bool Flight::poll() {
  for (auto stream = streams_.begin(); stream != streams_.end();) {
    std::list<Submission>& queue = stream->second;
    while (!queue.empty() && queue.front().end) {
      const cu::Result result = driver().cuEventQuery(queue.front().end);
      if (result == cu::notReady) break;
      if (result != cu::success) return false;
      settle(queue.front(), true);
      finished_.splice(finished_.end(), queue, queue.begin());
    }
    stream = queue.empty() ? streams_.erase(stream) : std::next(stream);
  }
  return true;
}

void Flight::settle(Submission& submission, bool hasRun) {
  float ms = 0;
  if (hasRun && submission.start && !driver().cuEventElapsedTime(&ms, submission.start, submission.end))
    submission.elapsedNs = std::llround(ms * 1e6);
  for (const cu::Event event : {submission.start, submission.end})
    if (event) spareEvents_[submission.start != nullptr].push_back(event);
  for (const Launch& launch : submission.launches) {
    if (!launch.kernel->link) continue;
    launch.kernel->probes.end(submission.stream, launch.setting, hasRun);
    launch.kernel->link->isWritten |= hasRun && launch.hasLink;
  }
}

std::list<Submission> Flight::takeFinished() {
  return std::exchange(finished_, {});
}

Flight::Front Flight::front() const {
  Front front;
  for (const auto& [stream, queue] : streams_) {
    const auto waits = [](const Submission& submission) { return !submission.startsEarly; };
    front.emplace_back(stream,
                       std::prev(std::find_if(std::next(queue.begin()), queue.end(), waits))->sequence);
  }
  return front;
}

bool Flight::hasPassed(const Front& front) const {
  return std::all_of(front.begin(), front.end(), [&](const auto& awaited) {
    const auto stream = streams_.find(awaited.first);
    return stream == streams_.end() || stream->second.front().sequence > awaited.second;
  });
}

uint32_t Flight::wantedLaunches() const {
  uint32_t count = 0;
  for (const auto& [stream, queue] : streams_) {
    for (const Submission& submission : queue)
      for (const Launch& launch : submission.launches) count += launch.choice == Choice::wanted;
  }
  return count;
}

}  // namespace kclock
