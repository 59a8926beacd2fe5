#include "recorder.hpp"

#include "../channel/thread.hpp"
#include "driver.hpp"
#include "process.hpp"

namespace kclock {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::microseconds pollPeriod = 4ms, hurriedPeriod = 100us;
// A kernel may never end, or may keep our copies from the device until the program does something.
constexpr auto patience = 10s, patienceWithDevice = 2s;
constexpr uint32_t warpThreads = 32;

// At least: zones take more.
uint64_t linesOf(const Submission& submission) {
  uint64_t lines = 0;
  for (const auto& [kernel, dispatch, choice, setting, hasLink] : submission.launches) {
    const uint64_t blocks = uint64_t{dispatch.grid[0]} * dispatch.grid[1] * dispatch.grid[2];
    if (setting.isOn) lines += blocks * ((dispatch.threads + warpThreads - 1) / warpThreads);
  }
  return lines;
}

}  // namespace

Recorder::Recorder(cu::Context context, cu::Device device, Obstacle obstacle)
    : context_(context), connection_(device), kernels_(context, connection_, rings_) {
  kernels_.obstruct(obstacle);
}

std::optional<Flight::Ticket> Recorder::begin(const std::vector<Dispatch>& dispatches, cu::Stream stream,
                                              bool isGraph, bool startsEarly, bool isProfilerOn) {
  StreamId id = 0;
  if (!connection_.channel.isOpen()) return {};
  catchUp(false);
  const OwnCalls calls(context_);
  driver().cuStreamGetId(stream, &id);
  const Lock lock(mutex_);
  if (isClosed_ || isLost_) return {};
  if (!std::exchange(hasThread_, true) && !startThread([self = shared_from_this()] { self->run(); }))
    kernels_.obstruct(Obstacle::hostExhausted);
  auto launches = kernels_.choose(dispatches, id, isProfilerOn || !connection_.obeysProfilerCalls);
  if (launches.empty()) return {};

  if (sent_ == flight_.entered()) changed_.notify_all();
  const Flight::Ticket ticket = flight_.enter(id, isGraph, startsEarly, std::move(launches));
  kernels_.setSwitches(*ticket, stream);
  unreadLines_ += linesOf(*ticket);
  if (connection_.timesLaunches && !isGraph && (ticket->start = flight_.takeEvent(true)))
    driver().cuEventRecord(ticket->start, stream);
  return ticket;
}

void Recorder::finish(Flight::Ticket ticket, cu::Stream stream, bool wasAccepted) {
  const OwnCalls calls(context_);
  Lock lock(mutex_);
  const cu::Event end = wasAccepted ? flight_.takeEvent(ticket->start != nullptr) : nullptr;
  lackedMemory_ |= wasAccepted && !end;
  // The driver makes a caller wait while its queue is full.
  lock.unlock();
  const bool isFollowed = end && driver().cuEventRecord(end, stream) == cu::success;
  lock.lock();
  ticket->end = end;
  isLost_ |= end && !isFollowed;
  if (isFollowed) return;
  unreadLines_ -= linesOf(*ticket);
  flight_.withdraw(ticket);
}

void Recorder::afterWait() {
  catchUp(connection_.collectsInWaits);
}

// Before a launch too, since a program has many ways to wait. It takes no time while anything is running.
void Recorder::catchUp(bool despiteRoom) {
  Lock lock(mutex_);
  if (isStalled_ || !(despiteRoom || isFilling())) return;
  lock.unlock();
  drain(false);
}

void Recorder::drain(bool awaitsDevice) {
  Lock lock(mutex_);
  const uint64_t wanted = flight_.entered();
  const auto isOver = [&] {
    return sent_ >= wanted || isClosed_ || isLost_ || !connection_.channel.isOpen();
  };
  if (isOver()) return;
  const OwnCalls calls(context_);
  draining_++;
  changed_.notify_all();
  isLost_ |= !flight_.poll();
  if (awaitsDevice)
    changed_.wait_for(lock, patienceWithDevice, [&] { return isOver() || !flight_.isRunning(); });
  isStalled_ = !changed_.wait_for(lock, patience, [&] { return isOver() || flight_.isRunning(); });
  draining_--;
}

// ThreadSanitizer, which the program may be built with, does not see a lock that is timed by the steady
// clock.
std::unique_lock<std::timed_mutex> Recorder::pause() {
  return {reading_, std::chrono::system_clock::now() + patience};
}

void Recorder::flush() {
  drain(true);
  Lock lock(mutex_);
  if (!isClosed_ && sent_ == flight_.entered()) return sayFarewell();
  lock.unlock();
  giveUp();
}

void Recorder::close() {
  drain(true);
  giveUp();
}

// What is still running must not hold back the records of what has finished.
void Recorder::giveUp() {
  const auto paused = pause();
  if (!paused) return;
  Lock lock(mutex_);
  if (!isClosed_ && !isLost_ && sent_ < flight_.entered() && connection_.channel.isOpen()) {
    lock.unlock();
    const OwnCalls calls(context_);
    const bool isMarked = mark();
    isQuiet_ = true;
    const bool isSent = isMarked && report();
    lock.lock();
    isLost_ |= !isSent;
  }
  lock.unlock();
  abandon();
}

void Recorder::abandon() {
  const Lock lock(mutex_);
  if (std::exchange(isClosed_, true)) return;
  changed_.notify_all();
  sayFarewell();
}

void Recorder::sayFarewell() {
  Message message(MessageKind::closing);
  message.word(flight_.wantedLaunches()).word(isLost_ && !wasExhausted).word(lackedMemory_ || wasExhausted);
  connection_.channel.tell(message);
}

void Recorder::forget(const Image& image) {
  const Lock lock(mutex_);
  kernels_.forget(image);
}

void Recorder::run() {
  for (Lock lock(mutex_); !isClosed_ && !isLost_ && connection_.channel.isOpen();) {
    if (sent_ == flight_.entered()) {
      changed_.wait(lock);
      continue;
    }
    const bool isHurried = draining_ > 0 || isFilling();
    changed_.wait_for(lock, isHurried ? hurriedPeriod : pollPeriod);
    lock.unlock();
    bool isAlive = false;
    whileRecording([&] { isAlive = advance(); });
    lock.lock();
    isLost_ |= !isAlive;
    changed_.notify_all();
  }
  changed_.notify_all();
}

// Takes the round as far as it can go without waiting. False if the device has failed.
bool Recorder::advance() {
  const std::lock_guard reading(reading_);
  Lock lock(mutex_);
  if (isClosed_) return true;
  lock.unlock();
  const OwnCalls calls(context_);
  if (!awaited_ && !mark()) return false;
  lock.lock();
  if (!isQuiet_ && !flight_.poll()) return false;
  const bool isReady = isQuiet_ || flight_.hasPassed(*awaited_);
  lock.unlock();
  // A round can last as long as the program does, and what finishes meanwhile must not pile up here.
  return isReady ? report() : announceFinished();
}

bool Recorder::mark() {
  Lock lock(mutex_);
  if (!flight_.poll()) return false;
  const bool wasRunning = flight_.isRunning(), hasRings = rings_.exists();
  marked_ = flight_.entered();
  finished_.splice(finished_.end(), flight_.takeFinished());
  lock.unlock();
  if (hasRings && !rings_.mark()) return false;
  lock.lock();
  isQuiet_ = !wasRunning && marked_ == flight_.entered();
  if (!flight_.poll()) return false;
  awaited_ = flight_.front();
  return true;
}

bool Recorder::report() {
  if (!announceFinished()) return false;
  Lock lock(mutex_);
  const bool hasRings = rings_.exists();
  lock.unlock();
  if (hasRings && !rings_.send(connection_.channel)) return false;
  Message released(MessageKind::released);
  connection_.channel.tell(released.word(0).word(isQuiet_).word(hasRings && rings_.hasOverflowed()));
  awaited_.reset();
  lock.lock();
  if (isQuiet_) sent_ = marked_;
  isStalled_ = false;
  unreadLines_ -= std::exchange(announcedLines_, 0);
  return true;
}

// A quiet round leaves out what has finished since its mark.
bool Recorder::announceFinished() {
  Lock lock(mutex_);
  if (!isQuiet_) finished_.splice(finished_.end(), flight_.takeFinished());
  std::vector<uint64_t> dropped(finished_.empty() ? 0 : kernels_.probedCount());
  for (const Submission& submission : finished_) announcedLines_ += linesOf(submission);
  lock.unlock();
  if (!rings_.readDropped(dropped)) return false;
  for (const Submission& submission : std::exchange(finished_, {})) announce(submission, dropped);
  return true;
}

void Recorder::announce(const Submission& submission, const std::vector<uint64_t>& dropped) {
  const uint32_t base[3] = {};
  for (const auto& [kernel, dispatch, choice, setting, hasLink] : submission.launches) {
    if (choice == Choice::idle) continue;
    Message message(MessageKind::launch);
    message.word(kernel->number).word(choice).word(*kernel->treatment).word(false);
    message.triple(base).triple(dispatch.grid).word(0).word(0);
    message.longWord(kernel->link ? dropped[kernel->number] : 0);
    message.word(submission.elapsedNs > 0 ? 64 : 0).longWord(0).longWord(submission.elapsedNs);
    message.longWord(submission.sequence).longWord(submission.enteredAt.time_since_epoch() / 1ns);
    message.word(dispatch.threads).word(setting.isOn);
    connection_.channel.tell(message.word(submission.isGraph).word(setting.isContested));
  }
}

}  // namespace kclock
